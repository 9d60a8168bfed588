// The Source tab: this computer's camera, a video, a phone, or a device.

import { call } from "./api.js";
import { Camera } from "./camera.js";
import { $, attempt, button, fill, h, reason, say } from "./dom.js";
import { showsHand } from "./overlay.js";
import { Preview } from "./preview.js";

const TOO_SLOW =
  "Tracking is too slow here to see gestures. Switch on the browser's hardware acceleration, " +
  "track less, or use a phone.";

/** @type {Record<string, string>} the Track choice that gives each kind of source */
const MODES = { body: "body", hands: "hands", "body and hands": "both" };

/** @param {Landmarks} landmarks */
function advice(landmarks) {
  if (showsHand(landmarks)) return "";
  const missing = landmarks.body || landmarks.track === "hands" ? "No hand" : "Nobody";
  return `${missing} is in the picture. Keep your hands in it, also at rest.`;
}

/** @param {string} url */
function isCamera(url) {
  return url.startsWith("camera://");
}

/**
 * A camera's URL, split into its place and its settings.
 * @param {string} url
 */
function parts(url) {
  const [place, query] = url.split(/\?(.*)/);
  return { place, settings: (query ?? "").split("&").filter(Boolean) };
}

/** @returns {import("./tracker.js").Mode} */
export function trackingMode() {
  return /** @type {import("./tracker.js").Mode} */ ($("mode", "select").value);
}

export class Sources {
  /** @type {Camera | null} */
  camera = null;
  /** @type {Preview | null} of a daemon's camera */
  #preview = null;
  #note = "";
  /** @type {string | null} a daemon's camera was asked for: the last that was said about it */
  #awaited = null;
  /** @type {Promise<unknown>} */
  #running = Promise.resolve();
  /** @type {Set<string> | null} the streams from before a phone or a device was asked for */
  #earlier = null;
  #isModeKnown = false;

  /**
   * @param {import("./live.js").Live} live
   * @param {() => void} onFrames called when a new source has begun to send
   */
  constructor(live, onFrames) {
    this.live = live;
    this.onFrames = onFrames;
    $("webcam").onclick = $("welcome-webcam").onclick = () => this.#track(null);
    $("stop-camera").onclick = () => this.camera?.stop();
    $("mode").onchange = () => {
      this.#isModeKnown = true;
      if (this.#modeKey) localStorage.setItem(this.#modeKey, trackingMode());
      if (this.camera) this.#track(this.camera.file);
      else if (this.#daemonCamera) attempt(() => this.#trackInDaemon());
    };
    const native = button("Camera without this tab", () => this.#trackInDaemon());
    native.title = "streamrec itself tracks the camera, so it goes on when this tab is closed";
    $("stop-camera").before(native);
    const video = $("video", "input");
    video.onchange = () => {
      if (video.files?.[0]) this.#track(video.files[0]);
      video.value = "";
    };
    $("phone").onclick = () => attempt(() => this.invite(null));
    $("device-form").onsubmit = (event) => {
      event.preventDefault();
      attempt(() => this.#addDevice($("device", "input").value.trim()));
    };
    $("device").onfocus = () =>
      attempt(async () => {
        /** @type {{ports: {name: string, about: string}[]}} */
        const { ports } = await call("ports");
        fill($("ports"), ...ports.map(({ name, about }) => h("option", { value: name }, about)));
      });
    const showServer = () => {
      this.#showInvitation(live.hello.phone);
      this.#showDevices(live.hello.devices);
    };
    live.addEventListener("hello", showServer);
    live.addEventListener("model", () => this.#recallMode());
    showServer();
  }

  /** What the stage should say about the camera. */
  get note() {
    const { name, stream } = this.live;
    if (this.camera || (stream?.alive && !name.startsWith("camera-"))) return this.#note;
    return reason(this.#cameraStatus?.problem ?? "");
  }

  /** Whether a live picture is on the stage. */
  get filming() {
    return Boolean(this.camera || this.#preview?.element.isConnected);
  }

  /** The URL of the camera that the page's own daemon has, if any. */
  get #daemonCamera() {
    return this.live.hello.own ? this.live.hello.devices.find(isCamera) : undefined;
  }

  /** What the daemon that is shown says about its first camera. */
  get #cameraStatus() {
    return this.live.status?.sources.find(({ url }) => isCamera(url));
  }

  /** Where the Track choice is remembered: it belongs to the data folder. */
  get #modeKey() {
    const [status] = this.live.statuses.values();
    return status && `track ${status.data}`;
  }

  /** Tracks what was chosen last time, unless all saved gestures need something else. */
  #recallMode() {
    if (this.#isModeKnown || !this.#modeKey || this.#daemonCamera) return;
    this.#isModeKnown = true;
    const taught = [...this.live.sets.values()].flatMap(({ source }) => MODES[source] ?? []);
    const last = localStorage.getItem(this.#modeKey) ?? "";
    const serves = taught.includes(last) || (last === "both" && taught.includes("body"));
    const mode = serves ? last : (taught.at(-1) ?? last);
    if (!mode || mode === trackingMode()) return;
    $("mode", "select").value = mode;
    if (this.camera) this.#track(this.camera.file);
  }

  /** Turns to a phone or a device that was asked for, once it sends. */
  sync() {
    const { live } = this;
    $("phone", "button").disabled = $("welcome-other", "button").disabled = !live.statuses.size;
    if (live.closed) this.#showInvitation(null); // its code has ended with the server
    this.#syncDaemonCamera();
    const fresh = this.#earlier && this.#sending().find((name) => !this.#earlier?.has(name));
    if (!fresh) return;
    this.#earlier = null;
    this.live.choose(fresh);
    this.onFrames();
  }

  /** Shows its picture, and says why none comes from one that was just asked for. */
  #syncDaemonCamera() {
    const { url, connected, problem } = this.#cameraStatus ?? {};
    if (url !== this.#preview?.url) {
      this.#preview?.stop();
      this.#preview = url ? new Preview(url) : null;
    }
    if (this.#awaited === null || !url || url !== this.#daemonCamera) return;
    if (connected) {
      this.#awaited = null;
      say(`The camera goes on without this tab. Next time: --source "${url}"`);
    } else if (problem && problem !== this.#awaited) {
      this.#awaited = problem;
      say(reason(problem), problem.startsWith("fetching") ? "busy" : "bad");
    }
  }

  /** Gives the daemon the first camera, or has its camera track what is now chosen. */
  async #trackInDaemon() {
    this.camera?.stop();
    const { place, settings } = parts(this.#daemonCamera ?? "camera://0");
    const others = settings.filter((setting) => !setting.startsWith("track="));
    await this.#addDevice(`${place}?${[`track=${trackingMode()}`, ...others].join("&")}`);
  }

  /** @param {string | null} address */
  async invite(address) {
    this.#showInvitation(await call("open_phone", { address }));
    this.#earlier = new Set(this.#sending());
    $("invitation").scrollIntoView({ block: "nearest" });
  }

  #sending() {
    return [...this.live.streams].filter(([, stream]) => stream.alive).map(([name]) => name);
  }

  /** @param {string} kind of source, which another tab may be sending too */
  #nameFor(kind) {
    const taken = this.#sending().filter((name) => name !== sessionStorage.getItem(kind));
    let name = kind;
    for (let number = 2; taken.includes(name); number++) name = `${kind}-${number}`;
    sessionStorage.setItem(kind, name);
    return name;
  }

  /** @param {File | null} file */
  #track(file) {
    this.camera?.stop();
    const camera = new Camera(trackingMode(), file);
    const stream = this.#nameFor(file ? "video" : "webcam");
    this.camera = camera;
    if (this.#isModeKnown && this.#modeKey) localStorage.setItem(this.#modeKey, trackingMode());
    say("");
    this.#running = this.#running.then(async () => {
      let began = false;
      this.#note = "Starting the camera. The first time, this fetches MediaPipe…";
      $("stop-camera").hidden = false;
      $("pictures").append(camera.picture.element);
      await attempt(() =>
        camera.run((frame) => {
          this.live.link?.send({ stream, ...frame });
          this.#note = camera.slow ? TOO_SLOW : advice(frame.page_landmarks);
          if (began) return;
          began = true;
          this.live.choose(stream);
          this.onFrames();
        }),
      );
      this.#note = "";
      $("stop-camera").hidden = true;
      if (this.camera === camera) this.camera = null;
      if (this.live.chosen === stream) this.live.choose(null);
    });
  }

  /** @param {Invitation | null} invitation */
  #showInvitation(invitation) {
    $("phone").hidden = Boolean(invitation);
    $("invitation").hidden = !invitation;
    if (!invitation) return;
    const { url, code, address, addresses } = invitation;
    Object.assign($("phone-code", "img"), { src: code, title: url });
    fill($("phone-url"), url);
    const network = $("phone-network", "select");
    fill(network, ...addresses.map((one) => h("option", { selected: one === address }, one)));
    network.hidden = addresses.length < 2;
    network.onchange = () => attempt(() => this.invite(network.value));
    $("close-phone").onclick = () =>
      attempt(async () => {
        await call("close_phone");
        this.#showInvitation(null);
      });
  }

  /** @param {string} target */
  async #addDevice(target) {
    say(isCamera(target) ? "Starting the camera…" : `Listening to ${target}…`, "busy");
    const { protocol, devices } = await call("add_device", { target });
    this.#earlier = new Set(this.#sending());
    this.#showDevices(devices);
    if (isCamera(target)) this.#awaited = "";
    else say(`Found ${protocol}. Next time: --source "${devices.at(-1)}"`);
  }

  /** @param {string[]} devices */
  #showDevices(devices) {
    this.live.hello.devices = devices;
    if (this.#daemonCamera && !this.camera) {
      const track = parts(this.#daemonCamera).settings.find((one) => one.startsWith("track="));
      $("mode", "select").value = track?.slice("track=".length) ?? "body";
    }
    const remove = async (/** @type {string} */ url) =>
      this.#showDevices((await call("remove_device", { url })).devices);
    const rows = devices.map((url) =>
      h(
        "div",
        { className: "row" },
        h("code", {}, url),
        button("Remove", () => remove(url), "tiny"),
      ),
    );
    fill($("devices"), ...(this.live.hello.own ? rows : []));
  }
}
