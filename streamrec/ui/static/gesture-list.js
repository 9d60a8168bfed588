// The Teach tab's list: a card for each gesture with its examples, then what was deleted, and history.

import { actionsOf } from "./actions.js";
import { $, attempt, button, counted, h, replayButton, update } from "./dom.js";
import { bars } from "./hud.js";
import { IGNORE } from "./takes.js";

const KINDS = {
  auto: "automatic",
  movement: "a movement",
  pose: "a held pose",
  ongoing: "ongoing",
};

/**
 * What the list's controls do.
 * @typedef {object} Commands
 * @property {(command: string, fields: object, trains?: boolean) => unknown} choose sets an option
 * @property {(command: string, fields: object, done: string) => unknown} edit changes examples
 * @property {(gesture: string, input: HTMLInputElement) => unknown} rename
 * @property {(example: string) => unknown} replay
 * @property {(change: number) => unknown} undo
 * @property {() => unknown} purge
 */

/**
 * What the list shows of one gesture set.
 * @typedef {object} Contents
 * @property {string} set
 * @property {Gesture[]} gestures
 * @property {Example[]} examples
 * @property {Example[]} removed examples that can be restored
 * @property {Change[]} changes
 * @property {[label: string, text: string][]} practiceWarnings
 * @property {boolean} hasModels whether any gesture set has a model
 */

export class GestureList {
  /** @type {Set<string>} the cards and groups that are open */
  unfolded = new Set();
  /** @type {Set<string>} examples that are unlike their gesture's others */
  odd = new Set();
  #element = $("gestures");
  #commands;

  /** @param {Commands} commands */
  constructor(commands) {
    this.#commands = commands;
  }

  /**
   * Shows only the gestures' names, until the daemon has sent the rest.
   * @param {string} set
   * @param {string[]} labels
   */
  showNames(set, labels) {
    update(this.#element, set, () =>
      labels.map((label) => h("div", { className: "row" }, h("span", {}, label), bars(label))),
    );
  }

  /** Makes the next `show` rebuild the list, so that a refused control shows its true value. */
  clear() {
    update(this.#element, null, () => []);
  }

  /** @param {Contents} contents */
  show({ hasModels, ...contents }) {
    const { gestures, examples, removed, changes, practiceWarnings } = contents;
    const of = (/** @type {string} */ label) => examples.filter((e) => e.labels.includes(label));
    const takes = removed.filter((e) => e.reason === "unfinished");
    const deleted = removed.filter((e) => e.reason !== "renamed" && !takes.includes(e));
    const warningsOf = (/** @type {Gesture} */ { label, warnings }) => [
      ...warnings,
      ...practiceWarnings.flatMap(([own, text]) => (own === label ? text : [])),
    ];
    const whose = hasModels ? " for this kind of source" : "";
    $("gestures-head").hidden = !gestures.length;
    update(this.#element, contents, () => [
      ...gestures.flatMap((gesture) => [
        this.#gesture(gesture, of(gesture.label)),
        gesture.understood && h("p", { className: "understood" }, gesture.understood),
        ...warningsOf(gesture).map((text) => h("p", { className: "note warning" }, text)),
        actionsOf(gesture.label),
      ]),
      !gestures.length && h("p", {}, `No gestures yet${whose}. Name one, and show it a few times.`),
      this.#group("Motion to ignore", of(IGNORE).length, of(IGNORE).map(this.#example, this)),
      this.#group("Deleted", deleted.length, this.#deleted(deleted)),
      this.#group("Unfinished takes", takes.length, takes.map(this.#removed, this)),
      this.#group("History", changes.length, changes.map(this.#change, this)),
      changes.length + takes.length > 0 &&
        button("Erase the history and what was deleted", () => this.#commands.purge(), "quiet"),
    ]);
  }

  /**
   * @param {Gesture} gesture
   * @param {Example[]} examples
   */
  #gesture({ label, examples: made, learnt, kind, stated, mirror, on, sensitivity }, examples) {
    /** @type {<E extends HTMLElement>(element: E, act: (element: E) => unknown) => E} */
    const onChange = (element, act) =>
      Object.assign(element, { onchange: () => attempt(() => act(element)) });
    const gesture = label;
    const switched = onChange(
      h("input", { type: "checkbox", role: "switch", checked: on, disabled: !learnt }),
      ({ checked }) => this.#commands.choose("switch", { gesture, on: checked }),
    );
    switched.ariaLabel = `Recognise ${label}`;
    const eagerness = onChange(
      h("input", { type: "range", min: "0", max: "1", step: "0.05", value: String(sensitivity) }),
      ({ valueAsNumber }) =>
        this.#commands.choose("sensitivity", { gesture, value: valueAsNumber }),
    );
    const mirrored = onChange(h("input", { type: "checkbox", checked: mirror }), ({ checked }) =>
      this.#commands.choose("mirror", { gesture, on: checked }, true),
    );
    const options = Object.entries(KINDS).map(([value, text]) => {
      const found = value === "auto" && !stated && kind ? `: ${kind}` : "";
      return h("option", { value, selected: value === (stated ? kind : "auto") }, text + found);
    });
    const kinds = onChange(h("select", {}, ...options), ({ value }) =>
      this.#commands.choose("kind", { gesture, kind: value }, true),
    );
    const name = onChange(h("input", { value: label, maxLength: 200 }), (input) =>
      this.#commands.rename(label, input),
    );
    const more = () => {
      $("name", "input").value = label;
      $("teach-form", "form").requestSubmit();
    };
    const remove = () => this.#commands.edit("delete", { example: label }, `Deleted ${label}.`);
    const count = learnt ? String(made) : "not learnt";
    return this.#details(
      label,
      `gesture${on ? "" : " off"}`,
      [h("span", { title: label }, label), h("small", {}, count), bars(label), switched],
      h("label", {}, "Name", name),
      h("label", { title: "From strict to eager" }, "Sensitivity", eagerness),
      h("label", {}, "It is", kinds),
      h("label", {}, "Either side", mirrored),
      ...examples.map((example) => this.#example(example)),
      h("div", { className: "row" }, button("Record more", more), button("Delete gesture", remove)),
    );
  }

  /** @param {Example} example */
  #example({ id, labels, seconds }) {
    const name = h("input", { value: labels.join(", "), ariaLabel: "The gesture that it shows" });
    name.setAttribute("list", "labels");
    name.onchange = () =>
      attempt(() =>
        this.#commands.edit("rename", { example: id, label: newName(name, labels[0]) }, "Renamed."),
      );
    return h(
      "div",
      { className: "row example", title: id },
      replayButton(() => this.#commands.replay(id)),
      name,
      h("small", {}, `${seconds.toFixed(1)} s`, this.odd.has(id) && h("b", {}, " odd")),
      button("Delete", () => this.#commands.edit("delete", { example: id }, "Deleted."), "tiny"),
    );
  }

  /**
   * Rows for deleted examples. Those that left a gesture together can be restored together.
   * @param {Example[]} examples
   */
  #deleted(examples) {
    const batches = Map.groupBy(examples, (e) => JSON.stringify([e.change, e.labels]));
    return [...batches.values()].flatMap((batch) => {
      const [{ labels, change }] = batch;
      const rows = batch.map(this.#removed, this);
      if (batch.length < 2 || labels.length > 1) return rows;
      const restore = () =>
        this.#commands.edit("restore", { example: labels[0], change }, "Restored.");
      const title = h(
        "strong",
        {},
        `${displayName(labels[0])}, ${counted(batch.length, "example")}`,
      );
      const all = button("Restore all", restore, "tiny");
      return [h("div", { className: "row example" }, h("span", {}, title), all), ...rows];
    });
  }

  /** @param {Example} example */
  #removed({ id, labels, seconds }) {
    return h(
      "div",
      { className: "row example" },
      replayButton(() => this.#commands.replay(id)),
      h("span", {}, `${labels.map(displayName).join(", ")}, ${seconds.toFixed(1)} s`),
      button("Restore", () => this.#commands.edit("restore", { example: id }, "Restored."), "tiny"),
    );
  }

  /** @param {Change} change */
  #change({ change, when, summary, undone }) {
    return h(
      "div",
      { className: "row example", title: new Date(1000 * when).toLocaleString() },
      h("span", { title: summary }, `${change}. ${summary}`),
      undone ? h("small", {}, "undone") : button("Undo", () => this.#commands.undo(change), "tiny"),
    );
  }

  /**
   * @param {string} title
   * @param {number} count
   * @param {Node[]} rows
   */
  #group(title, count, rows) {
    const summary = [h("span", {}, title), h("small", {}, String(count))];
    return count > 0 && this.#details(`\n${title}`, "group", summary, ...rows);
  }

  /**
   * @param {string} key
   * @param {string} className
   * @param {Node[]} summary
   * @param {...Node} content
   */
  #details(key, className, summary, ...content) {
    const open = this.unfolded.has(key);
    const details = h("details", { className, open }, h("summary", {}, ...summary), ...content);
    // A `toggle` event could come after the list has been rebuilt.
    const note = () => this.unfolded[details.open ? "add" : "delete"](key);
    new MutationObserver(note).observe(details, { attributeFilter: ["open"] });
    return details;
  }
}

/**
 * The name in a field. An empty one is refused, and the field gets its earlier name back.
 * @param {HTMLInputElement} input
 * @param {string} earlier
 */
export function newName(input, earlier) {
  if (input.value.trim()) return input.value.trim();
  input.value = earlier;
  throw new Error("a gesture needs a name, so it keeps the one that it had");
}

/** @param {string} label */
function displayName(label) {
  return label === IGNORE ? "to ignore" : label;
}
