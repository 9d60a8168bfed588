// The Journal tab: what the daemon has announced and done. An event can be explained or marked false.

import { call } from "./api.js";
import { $, attempt, button, fill, h, reason, say } from "./dom.js";
import { IGNORE } from "./takes.js";

export class Journal {
  /** @type {JournalEntry[]} */
  #entries = [];
  #more = false;
  #loads = 0;

  /**
   * @param {import("./live.js").Live} live
   * @param {import("./why.js").Why} why
   * @param {(change: number, set: string) => Promise<unknown>} undo
   */
  constructor(live, why, undo) {
    this.live = live;
    this.why = why;
    this.undo = undo;
    $("journal-refresh").onclick = $("journal-events").onchange = () => attempt(() => this.load());
  }

  /** @param {boolean} older whether to add the next page, rather than begin at the newest entry */
  async load(older = false) {
    const [mine, kept] = [++this.#loads, older ? this.#entries : []];
    const asked = { before: kept.at(-1)?.time, events_only: $("journal-events", "input").checked };
    const { entries, more, path } = await call("journal", asked);
    if (mine !== this.#loads) return;
    [this.#entries, this.#more] = [[...kept, ...entries], more];
    fill($("journal-path"), `Kept in ${path}`);
    this.#show();
  }

  #show() {
    const days = Map.groupBy(this.#entries, ({ time }) =>
      new Date(1000 * time).toLocaleDateString(),
    );
    fill(
      $("journal-entries"),
      ...[...days].flatMap(([day, entries]) => [h("h3", {}, day), ...entries.map(this.#row, this)]),
      !days.size && h("p", {}, "There are no entries yet."),
      this.#more && button("Older", () => this.load(true)),
    );
  }

  /** @param {JournalEntry} entry */
  #row(entry) {
    const isGesture = entry.kind === "event" && entry.level === 1;
    const marking = button("false", () => this.#refute(entry), "tiny");
    return h(
      "div",
      { className: `row example entry${entry.false ? " refuted" : ""}` },
      h("small", {}, new Date(1000 * entry.time).toLocaleTimeString()),
      h("span", {}, summary(entry)),
      entry.frames && button(isGesture ? "why" : "play", () => this.#open(entry), "tiny"),
      entry.kind === "event" && (entry.false ? h("small", {}, "marked false") : marking),
    );
  }

  /** @param {JournalEntry} entry */
  async #open(entry) {
    const { live, why } = this;
    const { recording, drawn } = await call("journal_open", { frames: entry.frames });
    if (entry.level !== 1) return why.replay(summary(entry), drawn);
    const isServed = Object.values(live.status?.model_hashes ?? {}).includes(entry.model);
    const note = "The model has changed since, so this is compared with today's examples.";
    say(isServed ? "" : note);
    await why.explain({
      feed: live,
      name: live.name,
      where: () => ({ recording }),
      events: () => [entry],
      stretch: { start: entry.start, end: Math.max(entry.end, entry.start + 0.1) },
      meant: null,
      exact: false,
      latest: false,
      keep: (label, stretch) => this.#keep(entry, label, stretch, () => null),
      ignore: () => this.#refute(entry),
    });
  }

  /**
   * Marks an event false. A gesture's frames are also kept as motion to ignore.
   * @param {JournalEntry} entry
   */
  async #refute(entry) {
    if (entry.false) return;
    const unmark = () => this.#mark(entry, false);
    await this.#mark(entry, true);
    const undo = button("Undo", () => unmark().then(() => say("Undone.")));
    if (entry.level !== 1) return say("Marked false.", "good", undo);
    try {
      await this.#keep(entry, IGNORE, await call("false_stretch", { event: entry }), unmark);
    } catch (error) {
      say(`Marked false, but not learnt: ${reason(error)}`, "bad", undo);
    }
  }

  /**
   * @param {JournalEntry} entry
   * @param {boolean} isFalse
   */
  async #mark(entry, isFalse) {
    const { run, topic, seq } = entry;
    entry.false = isFalse;
    try {
      await call("journal_mark", { run, topic, seq, is_false: isFalse });
    } catch (error) {
      entry.false = !isFalse;
      throw error;
    } finally {
      this.#show();
    }
  }

  /**
   * @param {JournalEntry} entry
   * @param {string} label
   * @param {Stretch} stretch
   * @param {() => unknown} onUndo
   */
  async #keep({ frames }, label, { start, end }, onUndo) {
    say("Learning…", "busy");
    const { change, set } = await call("journal_keep", { frames, start, end, label });
    const undo = button("Undo", async () => {
      say("Undoing…", "busy");
      await onUndo();
      await this.undo(change, set);
    });
    const kept = label === IGNORE ? "Kept as motion to ignore" : `Kept as an example of ${label}`;
    await this.live.command("retrain", { set }).then(
      () => say(`${kept}.`, "good", undo),
      (error) => say(`${kept}, but not learnt: ${reason(error)}`, "bad", undo),
    );
  }
}

/**
 * An entry in a few words.
 * @param {JournalEntry} entry
 */
function summary(entry) {
  const { kind, level, label, stream, problem } = entry;
  if (kind === "event") {
    const notes = [`${Math.round(100 * entry.confidence)}%`, entry.blocked];
    if (entry.topic.startsWith("stale/")) notes.push("late");
    return `L${level} ${label} by ${stream} (${notes.filter(Boolean).join(", ")})`;
  }
  /** @type {Record<string, () => string>} */
  const texts = {
    release: () => `${label} released by ${stream}`,
    action: () => `${label}: ${entry.does}${problem ? ` failed: ${problem}` : ""}`,
    health: () => entry.problems.join("; ") || "All is well",
    stream: () => `${stream} ${entry.alive ? "began sending" : "fell silent"}`,
    command: () => `The command ${entry.command}`,
    models: () => "Models were put to use",
    settings: () => "Switches and sensitivities were set",
    actions: () => "The actions file was read",
    start: () => "The daemon started",
    stop: () => "The daemon stopped",
    lost: () => "Some entries or frames were left out",
  };
  return texts[kind]?.() ?? kind;
}
