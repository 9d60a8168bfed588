// The phone's page: its motion sensors, or what its camera tracks, as frames.

import { post, Refusal } from "./api.js";
import { stayAwake } from "./awake.js";
import { Camera } from "./camera.js";
import { drawChannels } from "./channels.js";
import { $, fill, pause, reason, surface } from "./dom.js";
import { Motion } from "./motion.js";

const CHANNELS = ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"];
const MAX_WAIT_S = 0.5; // after a stall of the Wi-Fi, an old gesture must not be acted on
const sender = crypto.randomUUID();
// Every browser on these uses WebKit, whose acceleration has the opposite sign. The server corrects
// it. An iPad calls itself a Mac, but no Mac has a touch screen.
const apple =
  /iPhone|iPad|iPod/.test(navigator.userAgent) ||
  (/Macintosh/.test(navigator.userAgent) && navigator.maxTouchPoints > 1);

/** @type {{frame: object, queued: number}[]} */
let waiting = [];
let posting = false;
let slept = 0; // seconds
/** @type {(() => void) | null} */
let stopSource = null;
/** @type {Promise<unknown>} */
let tracking = Promise.resolve();

/**
 * @param {string} text
 * @param {"" | "good" | "bad"} className
 */
function report(text, className = "") {
  Object.assign(fill($("state"), text), { className });
}

/**
 * One request at a time carries all that has gathered since the last.
 * @param {object} timed a frame, whose `t` is in the page's clock
 */
async function send(timed) {
  const now = performance.now() / 1000;
  // The page's clock stops while the phone sleeps, which the daemon would take for a slow link.
  const behind = (Date.now() - performance.timeOrigin) / 1000 - now;
  if (Math.abs(behind - slept) > 0.1) slept = behind;
  const frame = { ...timed, t: /** @type {{t: number}} */ (timed).t + slept };
  waiting = [...waiting.filter(({ queued }) => now - queued < MAX_WAIT_S), { frame, queued: now }];
  if (posting) return;
  posting = true;
  const frames = waiting.splice(0).map((one) => one.frame);
  try {
    const reply = await post("frames", { sender, apple, frames }, AbortSignal.timeout(3000));
    if (stopSource) report(`Sending as ${reply.stream}.`, "good");
    $("one-kind").hidden = !reply.native_signs || $("chart").hidden;
  } catch (error) {
    const unheard = "The computer does not answer. If its code has changed, scan the new one.";
    if (stopSource) report(error instanceof Refusal ? reason(error) : unheard, "bad");
    await pause(1);
  }
  posting = false;
}

/** @param {(() => void) | null} stop ends the source that now begins */
function switchTo(stop) {
  stopSource?.();
  stopSource = stop;
  $("stop").hidden = !stop;
  report(stop ? "Starting…" : "");
  $("one-kind").hidden = true;
  if (!stop) stayAwake(false);
}

/** @param {unknown} error */
function fail(error) {
  switchTo(null);
  report(reason(error), "bad");
}

async function sense() {
  const events = /** @type {{requestPermission?: () => Promise<string>}} */ (DeviceMotionEvent);
  if ((await events.requestPermission?.()) === "denied") {
    throw new Error(
      "motion sensors are blocked. Allow them in the browser, and open this page again",
    );
  }
  const [chart, names] = [$("chart", "canvas"), { names: [], bones: [], trailed: [] }];
  const motion = new Motion({ kind: "channels", ...names, channels: CHANNELS, raw: false });
  let seq = 0;
  /** @param {DeviceMotionEvent} event */
  const listener = ({ acceleration, accelerationIncludingGravity, rotationRate, timeStamp }) => {
    // Without a gyroscope, a phone cannot take gravity out.
    const linear = acceleration?.x == null ? accelerationIncludingGravity : acceleration;
    if (linear?.x == null) return;
    const turns = [rotationRate?.alpha, rotationRate?.beta, rotationRate?.gamma];
    const radians = turns.map((degrees) => ((degrees ?? Number.NaN) * Math.PI) / 180);
    const channels = [linear.x, linear.y ?? Number.NaN, linear.z ?? Number.NaN, ...radians];
    const t = (performance.timeOrigin + timeStamp) / 1000;
    send({ seq: seq++, t, joints: [], channel_names: CHANNELS, channels });
    motion.t.push(t);
    motion.channels.push(Float32Array.from(channels));
    motion.forgetBefore(t - 6);
    if (seq % 4) return;
    const { pen, width, height } = surface(chart);
    drawChannels(pen, motion, t, 0, 0, width, height);
  };
  const stop = () => {
    removeEventListener("devicemotion", listener);
    chart.hidden = true;
  };
  switchTo(stop);
  chart.hidden = false;
  addEventListener("devicemotion", listener);
  await pause(5);
  if (!seq && stopSource === stop) throw new Error("no motion sensor answers in this browser");
}

function track() {
  const mode = /** @type {import("./tracker.js").Mode} */ ($("mode", "select").value);
  const camera = new Camera(
    mode,
    null,
    $("facing", "select").value === "user" ? "user" : "environment",
  );
  switchTo(() => camera.stop());
  $("pictures").append(camera.picture.element);
  tracking = tracking.then(() => camera.run(send)).catch(fail);
}

$("sensors").onclick = () => {
  stayAwake(true);
  sense().catch(fail);
};
$("camera").onclick = () => {
  stayAwake(true);
  track();
};
$("stop").onclick = () => switchTo(null);
