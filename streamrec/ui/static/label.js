// The Label tab: opening a recording or a video, and labelling it on the timeline.

import { call, post } from "./api.js";
import { Picture, trackVideo } from "./camera.js";
import { $, attempt, button, counted, fill, h, isTyping, reason, say, update } from "./dom.js";
import { bars } from "./hud.js";
import { Recorded } from "./recorded.js";
import { trackingMode } from "./sources.js";
import { Spans } from "./spans.js";

const NUDGE_S = 0.05;
const FIRST_VIEW_S = 60;
const MOST_BARS = 16;
const VIDEO = /\.(mp4|m4v|mov|mkv|webm|ogv|avi)$/i;

/** @typedef {{picture: Picture, show(t: number): void}} Video */

export class Label {
  /** @type {{feed: Recorded, spans: Spans, video: Video | null} | null} */
  opened = null;
  #proposing = 0;
  /** @type {("reading" | "searching" | "saving")[]} what is under way */
  #work = [];

  /**
   * @param {import("./live.js").Live} live
   * @param {import("./timeline.js").Timeline} timeline
   * @param {(stretch: Stretch, exact: boolean) => void} explain
   * @param {(change: number) => unknown} undo undoes a change to the data folder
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
      if (chosen.length) this.#act(() => this.#during("reading", this.#upload(chosen)));
    };
    $("path-form").onsubmit = (event) => {
      event.preventDefault();
      this.#openPath($("path", "input").value.trim().replace(/^"|"$/g, ""));
    };
    /** @type {Record<string, (spans: Spans) => unknown>} */
    const actions = {
      accept: (spans) => this.#decide(spans, true),
      reject: (spans) => this.#decide(spans, false),
      split: (spans) => this.#during("searching", this.#split(spans)),
      propose: () => this.#during("searching", this.#propose()),
      "accept-all": (spans) => spans.acceptAll(),
      undo: (spans) => spans.undo(),
      save: () => this.#during("saving", this.#save(false)),
      "save-and-teach": () => this.#during("saving", this.#save(true)),
      "close-recording": () => this.#close(),
    };
    for (const [id, action] of Object.entries(actions)) {
      $(id).onclick = () => this.#act(() => this.opened && action(this.opened.spans));
    }
    $("span").onchange = () => {
      const [start, end] = ["span-start", "span-end"].map((id) => $(id, "input").valueAsNumber);
      const [label, spans] = [$("span-label", "input").value.trim(), this.opened?.spans];
      this.#act(() => spans?.replace([spans.selected], [{ ...spans.selected, start, end, label }]));
    };
    addEventListener("keydown", (event) => this.#key(event));
    addEventListener(
      "beforeunload",
      (event) => this.opened?.spans.unsaved && event.preventDefault(),
    );
  }

  /** Offers the data folder's labelled recordings. */
  async list() {
    /** @type {{paths: string[]}} */
    const { paths } = await call("recordings").catch(() => ({ paths: [] }));
    const open = (/** @type {string} */ path) =>
      button(path.split(/[\\/]/).at(-1) ?? path, () => this.#openPath(path), "quiet");
    fill($("known"), paths.length > 0 && h("h3", {}, "In the data folder"), ...paths.map(open));
  }

  /**
   * @param {Overview} overview
   * @param {Video | null} video
   */
  open(overview, video = null) {
    this.opened = { feed: new Recorded(overview), spans: new Spans(overview), video };
    this.timeline.whole = this.opened.spans.whole;
    this.timeline.show(overview.first, FIRST_VIEW_S);
    const hasDaemon = this.live.hello.daemons.length > 0;
    $("save").hidden = overview.uploaded;
    $("save-and-teach").hidden = !hasDaemon;
    say("");
    this.show();
  }

  /** @type {import("./timeline.js").Listener} */
  listener = {
    pick: (t, event, span) => {
      if (!this.opened) return;
      this.opened.feed.seek(t);
      this.opened.spans.selected = span ?? null;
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
    this.opened?.spans.replace([], [{ start, end, label }]);
    this.opened?.feed.play({ start, end });
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    this.#act(() => this.#during("searching", this.#propose()));
  }

  /**
   * Does what the user asked for, and redraws both at once and when it is done.
   * @param {() => unknown} action
   */
  async #act(action) {
    const done = attempt(action);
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

  /** Brings the tab up to date. */
  show() {
    $("opening").hidden = Boolean(this.opened);
    $("opening", "fieldset").disabled = this.#work.includes("reading");
    $("labelling").hidden = !this.opened;
    if (!this.opened) return;
    const { feed, spans } = this.opened;
    const { selected, accepted, proposed } = spans;
    const waiting = proposed.length ? `, ${proposed.length} proposed` : "";
    const tally = `${accepted.length} labelled${waiting}${spans.unsaved ? ", not saved" : ""}`;
    update($("tally"), tally, () => [tally]);
    update($("recording-note"), feed.note, () => [feed.note]);
    $("accept-all").hidden = !proposed.length;
    const [searching, saving] = [this.#work.includes("searching"), this.#work.includes("saving")];
    $("propose", "button").disabled = searching || !accepted.length;
    $("split", "button").disabled = searching;
    $("undo", "button").disabled = !spans.canUndo;
    $("save", "button").disabled = saving;
    $("save-and-teach", "button").disabled = saving || !accepted.length;
    $("span").hidden = !selected;
    update($("span-title"), selected, () => {
      $("span-label", "input").value = selected?.label ?? "";
      $("span-start", "input").value = String(selected?.start ?? "");
      $("span-end", "input").value = String(selected?.end ?? "");
      $("accept").hidden = !selected?.proposed;
      fill($("reject"), selected?.proposed ? "Reject" : "Delete");
      return [selected?.proposed ? "Proposed" : "Labelled"];
    });
    const activity = Object.entries(feed.activity);
    const likeliest = activity.toSorted((a, b) => b[1][1] - a[1][1]).slice(0, MOST_BARS);
    const labels = activity.filter((one) => likeliest.includes(one)).map(([label]) => label);
    if (!labels.length && !feed.note) return; // they are on their way
    update($("recording-gestures"), labels, () =>
      labels.map((label) => h("div", { className: "row" }, h("span", {}, label), bars(label))),
    );
  }

  #close() {
    if (this.opened?.spans.unsaved && !confirm("Close without saving the labels?")) return;
    this.opened?.video?.picture.close();
    this.opened = null;
    this.list();
  }

  /** @param {string} path */
  #openPath(path) {
    return this.#act(() => this.#during("reading", this.#read(call("open", { path }))));
  }

  /** @param {Promise<Overview>} overview */
  async #read(overview) {
    say("Reading…", "busy");
    this.open(await overview);
  }

  /** @param {File[]} files */
  async #upload(files) {
    const [form, film] = [new FormData(), files.find((file) => VIDEO.test(file.name))];
    for (const file of files) if (file !== film) form.append("file", file);
    if (!film) return this.#read(post("upload", form));
    const picture = new Picture(false);
    picture.element.classList.add("recorded");
    try {
      await picture.open(film);
      $("pictures").append(picture.element);
      let enough = false;
      const progress = h("progress");
      const stop = button("Use what there is", () => {
        enough = true;
      });
      say("Finding the landmarks", "busy", progress, stop);
      const { csv, show } = await trackVideo(picture, trackingMode(), (share) => {
        progress.value = share;
        return !enough;
      });
      form.append("landmarks", new File(csv, film.name.replace(VIDEO, ".csv")));
      this.open(await post("upload", form), { picture, show });
    } catch (error) {
      picture.close();
      throw error;
    }
  }

  async #propose() {
    const [opened, mine] = [this.opened, ++this.#proposing];
    if (!opened) return;
    say("Looking for the other repetitions…", "busy");
    const asked = { recording: opened.feed.overview.id, spans: opened.spans.accepted };
    const { spans } = await call("propose", asked);
    if (mine === this.#proposing && opened === this.opened) this.#offer(spans);
  }

  /** @param {Spans} spans */
  async #split(spans) {
    const [span, mine] = [spans.selected, ++this.#proposing];
    if (!span) return;
    say("Cutting out the repetitions…", "busy");
    const asked = {
      recording: this.opened?.feed.overview.id,
      span: [span.start, span.end, span.label],
    };
    const found = (await call("split", asked)).spans;
    if (mine !== this.#proposing || spans !== this.opened?.spans) return;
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

  /** @param {boolean} teach */
  async #save(teach) {
    if (!this.opened) return;
    const { feed, spans } = this.opened;
    const saved = spans.accepted;
    const asked = { recording: feed.overview.id, spans: saved, seen: spans.saved, teach };
    say("Saving…", "busy");
    const { path, change, others, changed } = await call("save", asked);
    if (changed) {
      spans.merge(changed);
      throw new Error(
        "nothing was saved, since the label file has been changed meanwhile. " +
          "Its changes are now shown with yours: check them, and save again.",
      );
    }
    spans.markSaved(saved);
    const left = spans.proposed.length ? ", without the proposals that wait" : "";
    const had = others ? ` It keeps ${counted(others, "label")} that it had already.` : "";
    say(`Saved ${path}${left}.${teach ? " Learning…" : ""}`, teach ? "busy" : "good");
    if (!teach) return;
    const undo = change && button("Undo", () => this.undo(change));
    try {
      await this.live.command("retrain");
      say(`Saved ${path}${left}, and learnt from it.${had}`, "good", undo);
    } catch (error) {
      say(`Saved ${path}${left}, but not learnt: ${reason(error)}`, "bad", undo);
    }
    this.live.dispatchEvent(new Event("model"));
    feed.recognise();
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (!this.opened || $("label").hidden || isTyping(event)) return;
    const { feed, spans } = this.opened;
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
      "^s": () => $(feed.overview.uploaded ? "save-and-teach" : "save").click(),
    };
    const action = keys[(event.ctrlKey || event.metaKey ? "^" : "") + event.key];
    if (!action) return;
    event.preventDefault();
    this.#act(action);
  }
}
