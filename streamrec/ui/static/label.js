// The Label tab: labelling a recording on the timeline, and saving the labels.

import { call, server } from "./api.js";
import { $, attempt, button, counted, h, isTyping, reason, say, update } from "./dom.js";
import { Fields } from "./fields.js";
import { bars } from "./hud.js";
import { openFiles, openPath, RemoteRecording } from "./opening.js";
import { Recorded } from "./recorded.js";
import { Spans } from "./spans.js";
import { UnsavedLabels } from "./unsaved.js";

const NUDGE_S = 0.05;
const FIRST_VIEW_S = 60;
const MOST_BARS = 16;

/**
 * @typedef {object} Opened
 * @property {RemoteRecording} handle
 * @property {Recorded} feed
 * @property {Spans} spans
 * @property {UnsavedLabels} unsaved
 * @property {RemoteRecording["video"]} video
 */

export class Label {
  /** @type {Opened | null} */
  opened = null;
  #searches = 0;
  /** @type {("reading" | "searching" | "saving")[]} what is under way */
  #work = [];
  /** Why the last thing that the user did was refused, if it was an edit in a field. */
  #refusal = "";
  #fields = new Fields(
    (change) => this.#act((refusal) => this.#edit(change, refusal)),
    (spans, old, label) => this.#rename(spans, old, label),
  );

  /**
   * @param {import("./live.js").Live} live
   * @param {import("./timeline.js").Timeline} timeline
   * @param {(stretch: Stretch, exact: boolean) => void} explain
   * @param {(change: number, set: string) => unknown} undo undoes a change to a gesture set
   */
  constructor(live, timeline, explain, undo) {
    this.undo = undo;
    this.live = live;
    this.timeline = timeline;
    this.explain = explain;
    $("choosing").hidden = !live.hello.daemons.length; // with no data folder to save them in
    const files = $("files", "input");
    files.onchange = () => {
      const chosen = [...(files.files ?? [])];
      files.value = "";
      if (chosen.length) this.#read(openFiles(chosen));
    };
    $("path-form").onsubmit = (event) => {
      event.preventDefault();
      this.#read(openPath($("path", "input").value.trim().replace(/^"|"$/g, "")));
    };
    /** @type {Record<string, (opened: Opened, refusal: string) => unknown>} */
    const actions = {
      accept: ({ spans }) => this.#decide(spans, true),
      reject: ({ spans }) => this.#decide(spans, false),
      split: (opened) => this.#during("searching", this.#split(opened)),
      propose: () => this.#propose(),
      "accept-all": ({ spans }) => spans.acceptAll(),
      undo: ({ spans }) => spans.undo(),
      save: (opened, refusal) => this.#during("saving", this.#save(opened, refusal, false)),
      "save-and-teach": (opened, refusal) =>
        this.#during("saving", this.#save(opened, refusal, true)),
      "close-recording": (opened) => this.#close(opened),
    };
    for (const [id, action] of Object.entries(actions)) {
      $(id).onclick = () => this.#act((refusal) => this.opened && action(this.opened, refusal));
    }
    const outdate = () => this.opened?.feed.outdate();
    live.addEventListener("model", outdate);
    server.addEventListener("back", outdate);
    // A switch or a sensitivity may have been changed while the user was away.
    document.addEventListener("visibilitychange", outdate);
    $("to-label").addEventListener("click", outdate);
    addEventListener("keydown", (event) => this.#key(event));
    addEventListener(
      "beforeunload",
      (event) => this.opened?.spans.unsaved && event.preventDefault(),
    );
    const interrupted = UnsavedLabels.interrupted();
    if (interrupted) this.#read(openPath(interrupted)).then(() => $("to-label").click());
  }

  /** Offers the data folder's labelled recordings. */
  async list() {
    /** @type {{paths: string[]}} */
    const { paths } = await call("recordings").catch(() => ({ paths: [] }));
    const open = (/** @type {string} */ path) =>
      button(path.split(/[\\/]/).at(-1) ?? path, () => this.#read(openPath(path)), "quiet");
    update($("known"), paths, () => [
      paths.length > 0 && h("h3", {}, "In the data folder"),
      ...paths.map(open),
    ]);
  }

  /** @param {Overview} overview of a recording that the server has opened by its path */
  open(overview) {
    this.#begin(new RemoteRecording(overview));
    this.show();
  }

  /** @type {import("./timeline.js").Listener} */
  listener = {
    pick: (t, event, span) => {
      if (!this.opened) return;
      this.opened.feed.seek(t);
      this.opened.spans.selected = span ?? null;
      this.#refusal = "";
      this.show();
      if (event) this.explain(event, false);
    },
    mark: (stretch) => this.add($("label-name", "input").value.trim() || "gesture", stretch),
    resize: (span, stretch) =>
      this.#act(() => this.opened?.spans.replace([span], [{ ...span, ...stretch }])),
  };

  /**
   * @param {string} label
   * @param {Stretch} stretch
   */
  add(label, { start, end }) {
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    this.#act(() => {
      this.opened?.spans.replace([], [{ start, end, label }]);
      this.opened?.feed.play({ start, end });
      return this.#propose();
    });
  }

  /** Brings the tab up to date. */
  show() {
    $("opening").hidden = Boolean(this.opened);
    $("opening", "fieldset").disabled = this.#work.includes("reading");
    $("labelling").hidden = !this.opened;
    if (!this.opened) return;
    const { feed, spans, unsaved } = this.opened;
    unsaved.keep();
    const { accepted, proposed } = spans;
    const waiting = proposed.length ? `, ${proposed.length} proposed` : "";
    const tally = `${accepted.length} labelled${waiting}${spans.unsaved ? ", not saved" : ""}`;
    update($("tally"), tally, () => [tally]);
    update($("recording-note"), feed.note, () => [feed.note]);
    const [searching, saving] = [this.#work.includes("searching"), this.#work.includes("saving")];
    $("accept-all").hidden = !proposed.length;
    $("propose", "button").disabled = searching || !accepted.length;
    $("split", "button").disabled = searching;
    $("undo", "button").disabled = !spans.canUndo;
    $("save").hidden = feed.overview.uploaded;
    $("save", "button").disabled = saving;
    $("save-and-teach").hidden = !this.live.hello.daemons.length;
    $("save-and-teach", "button").disabled = saving || !accepted.length;
    this.#fields.show(spans);
    const activity = Object.entries(feed.activity);
    const likeliest = activity.toSorted((a, b) => b[1][1] - a[1][1]).slice(0, MOST_BARS);
    const labels = activity.filter((one) => likeliest.includes(one)).map(([label]) => label);
    if (!labels.length && !feed.note) return; // they are on their way
    update($("recording-gestures"), labels, () =>
      labels.map((label) => h("div", { className: "row" }, h("span", {}, label), bars(label))),
    );
  }

  /**
   * Does what the user asked for, and redraws both at once and when it is done.
   * @param {(refusal: string) => unknown} action is told why the one before was refused, if it was
   */
  async #act(action) {
    const refusal = this.#refusal;
    this.#refusal = "";
    const done = attempt(() => action(refusal));
    this.show();
    await done;
    this.show();
  }

  /**
   * Keeps the buttons that would begin the same work disabled, until it is done.
   * @param {"reading" | "searching" | "saving"} kind
   * @param {Promise<unknown>} work
   */
  async #during(kind, work) {
    this.#work.push(kind);
    try {
      await work;
    } finally {
      this.#work.splice(this.#work.indexOf(kind), 1);
    }
  }

  /** @param {Promise<RemoteRecording>} opening */
  #read(opening) {
    const begun = opening.then((handle) => this.#begin(handle));
    return this.#act(() => this.#during("reading", begun));
  }

  /** @param {RemoteRecording} handle */
  #begin(handle) {
    // After a reload, both the command line's recording and an interrupted one may be opened.
    if (this.opened?.spans.unsaved) return say(this.opened.unsaved.message);
    const spans = new Spans(handle.overview);
    const unsaved = new UnsavedLabels(handle.overview, spans);
    handle.saved = () => spans.saved;
    this.opened = { handle, feed: new Recorded(handle), spans, unsaved, video: handle.video };
    this.timeline.whole = spans.whole;
    this.timeline.show(handle.overview.first, FIRST_VIEW_S);
    say(unsaved.message);
  }

  /** @param {Opened} opened */
  #close({ spans, unsaved, video }) {
    if (spans.unsaved && !confirm("Close without saving the labels?")) return;
    unsaved.forget();
    video?.picture.close();
    this.opened = null;
    this.#searches++;
    if (this.#work.includes("searching")) say("");
    this.list();
  }

  /**
   * @param {(spans: Spans) => void} change what the user has typed in a field
   * @param {string} refusal of the edit before
   */
  #edit(change, refusal) {
    if (refusal) say("");
    try {
      if (this.opened) change(this.opened.spans);
    } catch (error) {
      this.#refusal = `Your edit was not made. ${reason(error)}`;
      say(this.#refusal, "bad");
    }
  }

  /**
   * @param {Spans} spans
   * @param {string} old
   * @param {string} label
   */
  #rename(spans, old, label) {
    if (label === old) return;
    const [count, next] = [spans.rename(old, label), $("label-name", "input")];
    if ((next.value.trim() || "gesture") === old) next.value = label;
    say(`Renamed ${counted(count, "span")} from ${old} to ${label}.`);
    if (this.#work.includes("searching")) this.#act(() => this.#propose()); // under the new name
  }

  #propose() {
    const [opened, mine] = [this.opened, ++this.#searches];
    if (!opened) return;
    say("Looking for the other repetitions…", "busy");
    const asked = opened.handle.call("propose", { spans: opened.spans.accepted });
    const offered = asked.then(({ spans }) => mine === this.#searches && this.#offer(spans));
    return this.#during("searching", offered);
  }

  /** @param {Opened} opened */
  async #split({ handle, spans }) {
    const [span, mine] = [spans.selected, ++this.#searches];
    if (!span) return;
    say("Cutting out the repetitions…", "busy");
    const found = (await handle.call("split", { span: [span.start, span.end, span.label] })).spans;
    if (mine !== this.#searches) return;
    if (found.length) spans.replace([span], []);
    this.#offer(found);
  }

  /** @param {Span[]} found */
  #offer(found) {
    const count = this.opened?.spans.propose(found);
    say(
      count ? `${counted(count, "proposal")}. Enter accepts, Delete rejects.` : "No others found.",
    );
    if (count) this.#playSelected();
  }

  /**
   * @param {Spans} spans
   * @param {boolean} accept
   */
  #decide(spans, accept) {
    spans.decide(accept);
    this.#playSelected();
  }

  #playSelected() {
    const span = this.opened?.spans.selected;
    if (!span) return;
    this.timeline.reveal(span);
    this.opened?.feed.play(span);
  }

  /**
   * @param {Opened} opened
   * @param {string} refusal of an edit, which the click on Save may itself have ended
   * @param {boolean} teach
   */
  async #save({ handle, spans, unsaved }, refusal, teach) {
    if (refusal) throw new Error(`${refusal} Nothing was saved: save again to go on without it.`);
    const saved = spans.accepted;
    say("Saving…", "busy");
    const reply = await handle.call("save", { spans: saved, seen: spans.saved, teach });
    const { path, change, others, changed, set } = reply;
    if (changed) {
      spans.merge(changed);
      throw new Error(
        "nothing was saved, since the label file has been changed meanwhile. " +
          "Its changes are now shown with yours: check them, and save again.",
      );
    }
    spans.markSaved(saved);
    if (spans === this.opened?.spans) unsaved.keep();
    /** @type {typeof say} the error of an edit that was refused meanwhile takes priority */
    const tell = (...message) => (this.#refusal ? say(this.#refusal, "bad") : say(...message));
    const left = spans.proposed.length ? ", without the proposals that wait" : "";
    const had = others ? ` It keeps ${counted(others, "label")} that it had already.` : "";
    tell(`Saved ${path}${left}.${teach ? " Learning…" : ""}`, teach ? "busy" : "good");
    if (!teach) return;
    const undo = change ? button("Undo", () => this.undo(change, set)) : null;
    try {
      await this.live.command("retrain", { set });
      tell(`Saved ${path}${left}, and learnt from it.${had}`, "good", undo);
    } catch (error) {
      say(`Saved ${path}${left}, but not learnt: ${reason(error)}`, "bad", undo);
    }
    this.live.dispatchEvent(new Event("model"));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (!this.opened || $("label").hidden) return;
    const { feed, spans } = this.opened;
    const key = (event.ctrlKey || event.metaKey ? "^" : "") + event.key;
    if (key === "^s") {
      event.preventDefault();
      if (event.target instanceof HTMLElement) event.target.blur(); // which ends an edit
      return $(feed.overview.uploaded ? "save-and-teach" : "save").click();
    }
    if (isTyping(event)) return;
    const pressed = event.key === "Enter" || event.key === " ";
    if (pressed && event.target instanceof Element && event.target.matches("button")) return;
    const move = (/** @type {number} */ by) => {
      spans.nudge(event.shiftKey ? 0 : by, event.altKey ? 0 : by);
      feed.playing = false;
      feed.seek(spans.selected?.[event.shiftKey ? "end" : "start"] ?? feed.t + by);
    };
    const step = (/** @type {1 | -1} */ way) => {
      spans.step(way, feed.t);
      this.#playSelected();
    };
    /** @type {Record<string, () => unknown>} */
    const keys = {
      Enter: () => this.#decide(spans, true),
      Delete: () => this.#decide(spans, false),
      Backspace: () => this.#decide(spans, false),
      ArrowLeft: () => move(-NUDGE_S),
      ArrowRight: () => move(NUDGE_S),
      ArrowUp: () => step(-1),
      ArrowDown: () => step(1),
      Escape: () => Object.assign(spans, { selected: null }),
      " ": () => $("play").click(),
      w: () => $("ask-why").click(),
      "+": () => $("zoom-in").click(),
      "=": () => $("zoom-in").click(),
      "-": () => $("zoom-out").click(),
      "^z": () => spans.undo(),
    };
    if (!keys[key]) return;
    event.preventDefault();
    this.#act(keys[key]);
  }
}
