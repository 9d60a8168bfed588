// The Teach tab: the gestures, their choices and their examples. Each action is a control command.

import { call } from "./api.js";
import { $, attempt, button, counted, fill, h, say, update } from "./dom.js";
import { bars } from "./hud.js";
import { IGNORE, Takes } from "./takes.js";

const KINDS = {
  auto: "automatic",
  movement: "a movement",
  pose: "a held pose",
  ongoing: "ongoing",
};

export class Teach {
  /** @type {Gesture[]} */
  gestures = [];
  /** @type {Set<string>} the lists that are unfolded */
  #open = new Set();
  /** @type {Set<string>} examples that are unlike their gesture's others */
  #odd = new Set();
  #refreshes = 0;
  #shown = 0;

  /**
   * @param {import("./live.js").Live} live
   * @param {(title: string, drawn: Drawn) => void} replay
   */
  constructor(live, replay) {
    this.live = live;
    this.replay = replay;
    this.takes = new Takes(live, (label, reply) => this.#kept(label, reply));
    let [following, isQueued] = [Promise.resolve(), false];
    live.addEventListener("model", () => {
      if (isQueued) return; // one refresh that has yet to begin will show this change too
      isQueued = true;
      following = following.then(() => {
        isQueued = false;
        return attempt(() => this.refresh());
      });
    });
  }

  /**
   * Makes an example of a stretch of the live stream's recent past.
   * @param {string} label
   * @param {Stretch} stretch
   */
  async keep(label, { start, end }) {
    say("Learning…", "busy");
    const fields = { stream: this.live.name, label, start, end, train: true };
    await this.#kept(label, await this.live.command("keep", fields));
  }

  async refresh() {
    const [{ live }, mine] = [this, ++this.#refreshes];
    if (mine === 1) {
      const row = (/** @type {string} */ label) =>
        h("div", { className: "row" }, h("span", {}, label), bars(label));
      fill($("gestures"), ...live.labels.map(row)); // the rest waits for the training process
    }
    /** @typedef {{gestures: Gesture[], advice: string[], data: string}} Known */
    /** @type {[Known, {examples: Example[]}, {examples: Example[]}, {changes: Change[]}]} */
    const [{ gestures, advice, data }, { examples }, removed, { changes }] = await Promise.all([
      live.command("gestures"),
      live.command("examples"),
      live.command("examples", { deleted: true }),
      live.command("history"),
    ]);
    if (mine < this.#shown) return;
    this.#shown = mine;
    this.gestures = gestures;
    const of = (/** @type {string} */ label) => examples.filter((e) => e.labels.includes(label));
    const takes = removed.examples.filter((e) => e.reason === "unfinished");
    const deleted = removed.examples.filter((e) => e.reason !== "renamed" && !takes.includes(e));
    fill($("labels"), ...gestures.map(({ label }) => h("option", { value: label })));
    fill($("data"), `Kept in ${data}`);
    fill($("advice"), ...advice.map((text) => h("p", { className: "note" }, text)));
    $("gestures-head").hidden = !gestures.length;
    update($("gestures"), [gestures, examples, removed, changes], () => [
      ...gestures.map((gesture) => this.#gesture(gesture, of(gesture.label))),
      !gestures.length && h("p", {}, "No gestures yet. Name one, and show it a few times."),
      this.#group("Motion to ignore", of(IGNORE).length, of(IGNORE).map(this.#example, this)),
      this.#group("Deleted", deleted.length, this.#deleted(deleted)),
      this.#group("Unfinished takes", takes.length, takes.map(this.#removed, this)),
      this.#group("History", changes.length, changes.map(this.#change, this)),
      changes.length + takes.length > 0 &&
        button("Erase the history and what was deleted", () => this.#purge(), "quiet"),
    ]);
  }

  /**
   * Undoes a change to the data folder, and trains.
   * @param {number} change
   */
  undo(change) {
    return this.#edit("undo", { change }, "Undone.");
  }

  /**
   * @param {string} label
   * @param {{examples: string[], change: number, odd?: string[], untrained?: string}} reply
   */
  async #kept(label, { examples, change, odd = [], untrained }) {
    for (const id of odd) this.#odd.add(id);
    if (odd.length) this.#open.add(label);
    await this.refresh();
    const total = this.gestures.find((gesture) => gesture.label === label)?.examples ?? 0;
    const next = total < 2 ? "Show it once more." : "Try it now.";
    const unlike = odd.length ? ` ${odd.length} unlike the others: replay to check.` : "";
    const kept = `Kept ${counted(examples.length, "example")} of ${label}.${unlike}`;
    const undo = () => this.undo(change);
    const text = label === IGNORE ? "Kept as motion to ignore." : `${kept} ${next}`;
    const failed = untrained && this.gestures.length;
    if (failed) say(`Kept, but not learnt: ${untrained}`, "bad", button("Undo", undo));
    else say(text, "good", button("Undo", undo));
  }

  /**
   * A change to the examples, after which the daemon trains.
   * @param {string} command
   * @param {object} fields
   * @param {string} done
   */
  async #edit(command, fields, done) {
    const { untrained, change } = await this.#choose(command, { ...fields, train: true }, true);
    const failed = untrained && this.gestures.length;
    const text = failed ? `${done} Not learnt: ${untrained}` : done;
    const undo = change && button(command === "undo" ? "Redo" : "Undo", () => this.undo(change));
    say(text, failed ? "bad" : "good", undo);
  }

  /**
   * Renames a gesture. If another has that name, the user is asked whether to merge them.
   * @param {string} gesture
   * @param {HTMLInputElement} input
   */
  async #rename(gesture, input) {
    const label = input.value.trim().normalize();
    const { gestures } = await this.live.command("gestures"); // another tab may have added one
    const merges = gestures.some((/** @type {Gesture} */ other) => other.label === label);
    const question = `There is a gesture called ${label} already. Merge ${gesture} into it?`;
    if (label === gesture || (merges && !confirm(question))) {
      input.value = gesture;
      return;
    }
    this.#open.add(label);
    const done = merges ? `Merged ${gesture} into ${label}.` : "Renamed.";
    await this.#edit("rename", { example: gesture, label }, done);
  }

  async #purge() {
    if (!confirm("Erase all deleted examples and unfinished takes? Nothing can then be undone.")) {
      return;
    }
    await this.#choose("purge", {});
    say("Erased.");
  }

  /**
   * @param {string} command
   * @param {object} fields
   */
  async #choose(command, fields, trains = false) {
    if (trains) say("Learning…", "busy");
    try {
      const reply = await this.live.command(command, fields);
      say(reply.warning ?? "", "bad");
      return reply;
    } catch (error) {
      update($("gestures"), null, () => []); // so that the control goes back to the truth
      throw error;
    } finally {
      await this.refresh();
    }
  }

  /** @param {string} example */
  async #replay(example) {
    this.replay(example, await call("example", { example, stream: this.live.name }));
  }

  /**
   * @param {Gesture} gesture
   * @param {Example[]} examples
   */
  #gesture({ label, examples: made, learnt, kind, stated, mirror, on, sensitivity }, examples) {
    /** @type {<E extends HTMLElement>(element: E, act: (element: E) => unknown) => E} */
    const changing = (element, act) =>
      Object.assign(element, { onchange: () => attempt(() => act(element)) });
    const gesture = label;
    const switched = changing(
      h("input", { type: "checkbox", role: "switch", checked: on, disabled: !learnt }),
      ({ checked }) => this.#choose("switch", { gesture, on: checked }),
    );
    switched.ariaLabel = `Recognise ${label}`;
    const eagerness = changing(
      h("input", { type: "range", min: "0", max: "1", step: "0.05", value: String(sensitivity) }),
      ({ valueAsNumber }) => this.#choose("sensitivity", { gesture, value: valueAsNumber }),
    );
    const mirrored = changing(h("input", { type: "checkbox", checked: mirror }), ({ checked }) =>
      this.#choose("mirror", { gesture, on: checked }, true),
    );
    const options = Object.entries(KINDS).map(([value, text]) => {
      const found = value === "auto" && !stated && kind ? `: ${kind}` : "";
      return h("option", { value, selected: value === (stated ? kind : "auto") }, text + found);
    });
    const kinds = changing(h("select", {}, ...options), ({ value }) =>
      this.#choose("kind", { gesture, kind: value }, true),
    );
    const name = changing(h("input", { value: label, maxLength: 200 }), (input) =>
      this.#rename(label, input),
    );
    const more = () => {
      $("name", "input").value = label;
      $("teach-form", "form").requestSubmit();
    };
    const remove = () => this.#edit("delete", { example: label }, `Deleted ${label}.`);
    const count = learnt ? String(made) : "not learnt";
    return this.#folding(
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
      attempt(() => this.#edit("rename", { example: id, label: name.value.trim() }, "Renamed."));
    const play = button("▶", () => this.#replay(id), "tiny play");
    play.ariaLabel = "Replay";
    return h(
      "div",
      { className: "row example", title: id },
      play,
      name,
      h("small", {}, `${seconds.toFixed(1)} s`, this.#odd.has(id) && h("b", {}, " odd")),
      button("Delete", () => this.#edit("delete", { example: id }, "Deleted."), "tiny"),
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
      const restore = () => this.#edit("restore", { example: labels[0], change }, "Restored.");
      const title = h("strong", {}, `${spoken(labels[0])}, ${counted(batch.length, "example")}`);
      const all = button("Restore all", restore, "tiny");
      return [h("div", { className: "row example" }, h("span", {}, title), all), ...rows];
    });
  }

  /** @param {Example} example */
  #removed({ id, labels, seconds }) {
    const play = button("▶", () => this.#replay(id), "tiny play");
    play.ariaLabel = "Replay";
    return h(
      "div",
      { className: "row example" },
      play,
      h("span", {}, `${labels.map(spoken).join(", ")}, ${seconds.toFixed(1)} s`),
      button("Restore", () => this.#edit("restore", { example: id }, "Restored."), "tiny"),
    );
  }

  /** @param {Change} change */
  #change({ change, when, summary, undone }) {
    return h(
      "div",
      { className: "row example", title: new Date(1000 * when).toLocaleString() },
      h("span", { title: summary }, `${change}. ${summary}`),
      undone ? h("small", {}, "undone") : button("Undo", () => this.undo(change), "tiny"),
    );
  }

  /**
   * @param {string} title
   * @param {number} count
   * @param {Node[]} rows
   */
  #group(title, count, rows) {
    const summary = [h("span", {}, title), h("small", {}, String(count))];
    return count > 0 && this.#folding(`\n${title}`, "group", summary, ...rows);
  }

  /**
   * @param {string} key
   * @param {string} className
   * @param {Node[]} summary
   * @param {...Node} content
   */
  #folding(key, className, summary, ...content) {
    const open = this.#open.has(key);
    const details = h("details", { className, open }, h("summary", {}, ...summary), ...content);
    details.ontoggle = () => this.#open[details.open ? "add" : "delete"](key);
    return details;
  }
}

/** @param {string} label */
function spoken(label) {
  return label === IGNORE ? "to ignore" : label;
}
