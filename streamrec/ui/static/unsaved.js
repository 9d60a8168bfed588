// The unsaved labels of a recording, kept through a reload.
//
// A file that was chosen in the browser has no path, so its labels return once it is chosen again.

import { keepDraft, readDraft } from "./drafts.js";
import { extentOf } from "./opening.js";

export class UnsavedLabels {
  /** What to tell the user, if labels have been brought back. */
  message = "";
  #overview;
  #spans;
  /** @type {unknown[]} what the draft was last made from */
  #kept = [];

  /** The path of the recording that this tab was labelling, if a reload interrupted that. */
  static interrupted() {
    const path = history.state?.labelling;
    return typeof path === "string" ? path : null;
  }

  /**
   * Brings back into `spans` what was left unsaved of this recording.
   * @param {Overview} overview
   * @param {import("./spans.js").Spans} spans
   */
  constructor(overview, spans) {
    this.#overview = overview;
    this.#spans = spans;
    const draft = readDraft(this.#key);
    if (draft) spans.restore(draft);
    if (spans.unsaved) this.message = `Your unsaved labels of ${overview.name} are back.`;
  }

  get #key() {
    const { uploaded, name, path } = this.#overview;
    return `labels of ${uploaded ? name : path}, ${extentOf(this.#overview)}`;
  }

  /** Stores the labels, if they have changed since the last call. */
  keep() {
    const { all, saved, unsaved } = this.#spans;
    const state = [all, JSON.stringify(saved)];
    if (state.every((part, index) => part === this.#kept[index])) return;
    this.#kept = state;
    this.#store(unsaved ? { all, saved } : null);
  }

  forget() {
    this.#store(null);
  }

  /** @param {LabelDraft | null} draft */
  #store(draft) {
    keepDraft(this.#key, draft);
    if (this.#overview.uploaded) return; // a reloaded page could not read the file again
    const labelling = draft && this.#overview.path;
    if (UnsavedLabels.interrupted() !== labelling) history.replaceState({ labelling }, "");
  }
}
