// The page: its tabs, which feed they show, and the loop that draws.

import { call, isLinked } from "./api.js";
import { Compose } from "./compose.js";
import { $, attempt, button, counted, fill, h, pause, reason, say, update } from "./dom.js";
import { showActivity, showArmed, showEvents, showHealth } from "./hud.js";
import { Journal } from "./journal.js";
import { Label } from "./label.js";
import { Live, PAST_S } from "./live.js";
import { Sources } from "./sources.js";
import { SHAPE_COLOURS, Stage } from "./stage.js";
import { IGNORE } from "./takes.js";
import { Teach } from "./teach.js";
import { Timeline } from "./timeline.js";
import { Why } from "./why.js";

const TABS = ["source", "teach", "label", "compose", "journal"];
const LISTS_MS = 100;
const AROUND_S = 1.5; // on either side of a moment that is picked
const JUST_NOW_S = 12; // in which "See why" looks for the latest attempt
const NAMED = 6; // gestures of each set, in the welcome
const EVENTS_PX = 300;
/** @type {Span[]} */
const NO_SPANS = [];
const WIDE_PX = 560;

/** @type {Hello} */
const hello = await call("hello");
const live = new Live(hello);
const stage = new Stage($("stage", "canvas"));
const timeline = new Timeline($("timeline", "canvas"));
const why = new Why();
const sources = new Sources(live, () => tab === "source" && turnTo("teach"));
const teach = new Teach(live, (title, drawn) => why.replay(title, drawn));
const label = new Label(live, timeline, explain, (change, set) => teach.undo(change, set));
const compose = new Compose(live);
const journal = new Journal(live, why, (change, set) => teach.undo(change, set));
let tab = "source";
let untouched = true;

/** The recording, while its tab is the one in front. */
const opened = () => (tab === "label" ? label.opened : null);

/** @param {string} name */
function turnTo(name) {
  tab = name;
  untouched = false;
  why.close();
  for (const other of TABS) {
    $(other).hidden = other !== name;
    $(`to-${other}`).ariaSelected = String(other === name);
  }
  if (name === "compose") attempt(() => compose.refresh());
  if (name === "journal") attempt(() => journal.load());
  if (name === "teach" && live.statuses.size) attempt(() => teach.refresh());
  if (name === "label" && hello.daemons.length) label.list();
  if (name === "label" && label.opened) {
    timeline.whole = label.opened.spans.whole;
    timeline.show(label.opened.feed.t - 5, 60);
  }
}

/**
 * Explains a stretch of the feed in front. In a recording, a span there says what was meant.
 * @param {Stretch} stretch
 * @param {boolean} exact whether the user drew the stretch, rather than pointed near it
 * @param {boolean} latest whether to explain only the last attempt in it
 */
function explain({ start, end }, exact, latest = false) {
  const recording = opened();
  const feed = recording?.feed ?? live;
  const asked = { feed, name: feed.name, stretch: { start, end }, exact, latest };
  const motions = () => feed.events.filter((event) => event.level === 1);
  if (!recording) {
    return why.explain({
      ...asked,
      where: () => ({ stream: live.name }),
      events: motions,
      meant: null,
      keep: (name, at) => teach.keep(name, at),
      ignore: (at) => teach.keep(IGNORE, at),
    });
  }
  const { spans } = recording;
  const middle = (start + end) / 2;
  const span = spans.all.find((one) => one.start <= middle && middle <= one.end);
  return why.explain({
    ...asked,
    where: () => ({ recording: recording.feed.overview.id }),
    events: () => (recording.feed.note ? null : motions()),
    meant: span?.label ?? null,
    keep: (name, at) =>
      span && spans.all.includes(span)
        ? spans.replace([span], [{ start: span.start, end: span.end, label: name }])
        : label.add(name, at),
    ignore: null,
  });
}

/** @param {number} t */
function explainAround(t) {
  explain({ start: t - AROUND_S, end: t + AROUND_S }, false);
}

/** @type {import("./timeline.js").Listener} */
const liveListener = {
  pick: (t, event) => (event ? explain(event, false) : explainAround(t)),
  mark: (stretch) => explain(stretch, true),
};

async function calibrate() {
  for (const left of [3, 2, 1]) {
    say(`Stand with your arms straight out to the sides: ${left}`, "busy");
    await pause(1);
  }
  say("Hold still…", "busy");
  const { advice } = await live.command("calibrate", { stream: live.name });
  say(["Calibrated.", advice].flat().join(" "));
}

const REMEDIES = {
  Calibrate: calibrate,
  "Accept the lag": () => live.command("accept_lag", { stream: live.name }),
};

/**
 * What keeps the feed from being seen or recognised.
 * @param {Feed} feed
 * @returns {[text: string, remedy?: keyof typeof REMEDIES]}
 */
function trouble(feed) {
  const stream = feed === live ? live.stream : undefined;
  if (feed === live && sources.note && !live.closed) return [sources.note];
  if (feed.absence()) return [feed.absence()];
  if (feed.motion?.figure.raw && !stream?.calibrated) {
    const cause = "The sensors' rest pose is unknown, so the figure may look twisted or lie down.";
    return [cause, stream && "Calibrate"];
  }
  const problem = stream?.problem ?? "";
  const stepped = problem.includes("accept_lag");
  if (problem && live.sets.size) return [reason(problem), stepped ? "Accept the lag" : undefined];
  return [""];
}

/** Names the saved gestures, for someone who comes back. */
function showWelcome() {
  const saved = [...live.sets.values()].map(({ source, labels }) => {
    const more = labels.length > NAMED ? ` and ${labels.length - NAMED} more` : "";
    return `${labels.slice(0, NAMED).join(", ")}${more} (${source})`;
  });
  update($("welcome-title"), saved, () => [saved.length ? "Welcome back" : "Teach it a gesture"]);
  update($("welcome-saved"), saved, () => [saved.length > 0 && `It knows ${saved.join("; ")}.`]);
}

/** @param {Feed} feed */
function showLists(feed) {
  const recording = opened()?.feed;
  sources.sync();
  why.sync(feed);
  teach.show();
  $("to-journal").hidden = !live.status?.journal && tab !== "journal";
  if (untouched && (live.sets.size || (live.name && !live.absence()))) turnTo("teach");
  const [text, remedy] = trouble(feed);
  const welcome = !recording && !live.name && !live.closed && !sources.camera && hello.own;
  $("welcome").hidden = !welcome || $("pictures").childElementCount > 0;
  showWelcome();
  $("trouble").hidden = !text || welcome;
  update($("trouble"), [text, remedy], () => [text, remedy && button(remedy, REMEDIES[remedy])]);
  $("legend").hidden = !feed.motion?.figure.trailed.length;
  $("view").classList.toggle("of-recording", Boolean(recording));
  $("strip").classList.toggle("live", !recording);
  $("ask-why", "button").disabled = !feed.motion;
  update($("play"), recording?.playing, () => [recording?.playing ? "Pause" : "Play"]);
  update($("title"), feed.name, () => [feed.name]);

  const names = [
    ...new Set([...live.streams.keys(), ...(live.chosen ? [live.chosen] : [])]),
  ].sort();
  $("performer").hidden = Boolean(recording) || names.length < 2;
  update($("performer"), [names, live.chosen], () => [
    h("option", { value: "" }, "whoever is sending"),
    ...names.map((value) => h("option", { value, selected: value === live.chosen }, value)),
  ]);
  showEvents(
    feed,
    (event) => explain(event, false),
    recording ? null : (event) => teach.refute(event),
  );
  if (tab === "label") label.show();
  showActivity(feed.activity);
  showArmed(live.status?.wake, recording ? null : live.stream?.armed);
  const lights = live.lights();
  if (recording) {
    const { frames, first, last } = recording.overview;
    const detail = `${counted(frames, "frame")}, ${(last - first).toFixed(1)} s`;
    const { name } = recording;
    lights.push(
      isLinked()
        ? { state: "good", name, detail }
        : { state: "dead", name, detail: "streamrec has ended" },
    );
  }
  showHealth(lights);
}

let [drawnMs, listedMs] = [0, 0];

/** @param {number} nowMs */
function draw(nowMs) {
  requestAnimationFrame(draw);
  const recording = opened();
  const feed = recording?.feed ?? live;
  if (recording) {
    recording.feed.tick((nowMs - drawnMs) / 1000);
    recording.video?.show(feed.t);
    if (recording.feed.playing && !timeline.drag) timeline.reveal({ start: feed.t, end: feed.t });
    update($("clock"), feed.t, () => [`${feed.t.toFixed(2)} s`]);
  }
  drawnMs = nowMs;
  timeline.whole = recording?.spans.whole ?? null;
  timeline.spans = recording?.spans.all ?? NO_SPANS;
  timeline.selected = why.stretch ?? recording?.spans.selected ?? null;
  timeline.listener = recording ? label.listener : liveListener;
  if (!recording && !timeline.drag) timeline.show(live.t - PAST_S, PAST_S);
  timeline.draw(feed);
  stage.mirrored = !recording && /^(webcam|camera)(-\d+)?$/.test(live.name);
  const filmed = recording ? recording.video : sources.filming; // whose picture takes the right
  stage.inset = stage.canvas.clientWidth > WIDE_PX && feed.motion && !filmed ? EVENTS_PX : 0;
  if ($("why").hidden) stage.draw(feed.motion, feed.t);
  else why.draw(stage.mirrored);
  if (nowMs - listedMs < LISTS_MS) return;
  listedMs = nowMs;
  showLists(feed);
}

for (const name of TABS) {
  $(`to-${name}`).onclick = () => turnTo(name);
  $(`to-${name}`).hidden = name === "journal" || (!hello.daemons.length && name !== "label");
}
$("welcome-other").onclick = () => {
  turnTo("source");
  attempt(() => sources.invite(null));
};
// A button that was clicked would keep Enter and Space from being shortcuts.
addEventListener("click", ({ target, detail }) => {
  if (detail && target instanceof Element) target.closest("button")?.blur();
});
$("performer").onchange = () => live.choose($("performer", "select").value || null);
$("play").onclick = () => {
  const feed = opened()?.feed;
  feed?.seek(feed.t);
  if (feed) feed.playing = !feed.playing;
};
$("zoom-in").onclick = () => timeline.zoom(0.5, opened()?.feed.t ?? 0);
$("zoom-out").onclick = () => timeline.zoom(2, opened()?.feed.t ?? 0);
$("ask-why").onclick = () => {
  const recording = opened();
  if (recording?.spans.selected) explain(recording.spans.selected, true);
  else if (recording) explainAround(recording.feed.t);
  else {
    const seen = live.effort.t[0] ?? live.t; // the page knows of no event before that
    explain({ start: Math.max(live.t - JUST_NOW_S, seen - 1), end: live.t }, false, true);
  }
};
fill(
  $("legend"),
  ...Object.entries(SHAPE_COLOURS).map(([shape, colour]) => {
    const swatch = h("i");
    swatch.style.background = colour;
    return h("span", {}, swatch, shape.replace("_", " "));
  }),
);

document.body.classList.remove("loading");
if (hello.recording) {
  turnTo("label");
  await attempt(async () => label.open(await call("overview", { recording: hello.recording })));
  if (label.opened && !hello.daemons.length) label.opened.feed.playing = true;
}
requestAnimationFrame(draw);
