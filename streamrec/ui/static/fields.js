// The Label tab's fields: those of the selected span, and a name for each gesture in the recording.

import { $, counted, fill, h, update } from "./dom.js";

/** @typedef {import("./spans.js").Spans} Spans */

export class Fields {
  /** Counts the edits, so that a field never goes on showing one that was refused. */
  #edits = 0;
  #edit;
  #rename;

  /**
   * @param {(change: (spans: Spans) => void) => void} edit makes a change, which may throw
   * @param {(spans: Spans, old: string, label: string) => void} rename
   */
  constructor(edit, rename) {
    this.#rename = rename;
    this.#edit = (/** @type {(spans: Spans) => void} */ change) => {
      this.#edits++;
      edit(change);
    };
    $("span").onchange = () => {
      const [start, end] = ["span-start", "span-end"].map((id) => $(id, "input").valueAsNumber);
      const label = $("span-label", "input").value.trim();
      this.#edit((spans) => spans.retype({ start, end, label }));
    };
  }

  /** @param {Spans} spans */
  show({ selected, all }) {
    $("span").hidden = !selected;
    update($("span-title"), [selected, this.#edits], () => {
      $("span-label", "input").value = selected?.label ?? "";
      $("span-start", "input").value = String(selected?.start ?? "");
      $("span-end", "input").value = String(selected?.end ?? "");
      $("accept").hidden = !selected?.proposed;
      fill($("reject"), selected?.proposed ? "Reject" : "Delete");
      return [selected?.proposed ? "Proposed" : "Labelled"];
    });

    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const { label } of all) counts.set(label, (counts.get(label) ?? 0) + 1);
    const labels = [...counts.keys()];
    $("renaming").hidden = !labels.length;
    update($("label-names"), labels, () => labels.map((label) => this.#row(label)));
    $("label-names")
      .querySelectorAll("small")
      .forEach((count, index) => {
        const text = counted(counts.get(labels[index]) ?? 0, "span");
        update(count, text, () => [text]);
      });
  }

  /** @param {string} old */
  #row(old) {
    const name = h("input", { value: old, maxLength: 200, ariaLabel: `Rename all of ${old}` });
    name.setAttribute("list", "labels");
    name.onchange = () => {
      const label = name.value.trim();
      name.value = old; // until the list has the new one
      this.#edit((spans) => this.#rename(spans, old, label));
    };
    return h("div", { className: "row" }, name, h("small"));
  }
}
