// The Teach tab: the gestures, their choices and their examples. Each action is a control command.

import { Actions, actionsOf } from "./actions.js";
import { call } from "./api.js";
import { Cue } from "./cue.js";
import { $, attempt, button, clamp, counted, fill, h, pause, say, update } from "./dom.js";
import { bars } from "./hud.js";
import { Practice } from "./practice.js";
import { Sets } from "./sets.js";
import { IGNORE, PREPARING, Takes } from "./takes.js";

const KINDS = {
  auto: "automatic",
  movement: "a movement",
  pose: "a held pose",
  ongoing: "ongoing",
};

// Kept around a false event, as `false_stretch` in store/take.py does.
const [BEFORE_FALSE_S, BEFORE_HELD_S, AFTER_FALSE_S] = [0.3, 1, 1];

/**
 * The motion to ignore, if an event is false.
 * @param {Recognised} event
 */
export function falseStretch({ start, t, held }) {
  return { start: start - (held ? BEFORE_HELD_S : BEFORE_FALSE_S), end: t + AFTER_FALSE_S };
}

export class Teach {
  /** @type {Gesture[]} */
  gestures = [];
  /** @type {Set<string>} the lists that are unfolded */
  #open = new Set();
  /** @type {Set<string>} examples that are unlike their gesture's others */
  #odd = new Set();
  #refreshes = 0;
  #shown = 0;
  /** The gesture set whose lists are shown. */
  #set = "";
  /** @type {Map<string, Recognised>} the events that were called false, by their set and change */
  #refuted = new Map();
  /** @type {Map<string, string[]>} the old and new name in each rename, by its set and change */
  #renames = new Map();

  /**
   * @param {import("./live.js").Live} live
   * @param {(title: string, drawn: Drawn) => void} replay
   */
  constructor(live, replay) {
    this.live = live;
    this.replay = replay;
    this.takes = new Takes(live, (label, reply) => this.#kept(label, reply));
    this.actions = new Actions(live);
    this.sets = new Sets(live);
    this.practice = new Practice(live, replay, (change, set) => this.undo(change, set));
    $("practise").onclick = () => attempt(() => this.practice.run());
    addEventListener("cue", () => this.show());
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
   * Makes an example of a stretch of the live stream's recent past. Returns its set and change.
   * @param {string} label
   * @param {Stretch} stretch
   */
  async keep(label, { start, end }) {
    const { name: stream, separate } = this.live;
    this.live.view(null);
    this.#sayLearning();
    const fields = { stream, label, start, end, train: true, separate };
    const reply = await this.live.command("keep", fields);
    await this.#kept(label, reply);
    return `${reply.set}/${reply.change}`;
  }

  /**
   * Keeps the motion behind a live event as motion to ignore, once.
   * @param {Recognised} event
   */
  async refute(event) {
    if (event.refuted) return;
    event.refuted = true;
    try {
      this.#sayLearning();
      await pause(clamp(AFTER_FALSE_S - this.live.age(event), 0, AFTER_FALSE_S)); // for those frames
      this.#refuted.set(await this.keep(IGNORE, falseStretch(event)), event);
    } catch (error) {
      event.refuted = false;
      throw error;
    }
  }

  /** Lets only those buttons look enabled that would do something now. */
  show() {
    const { live } = this;
    for (const one of $("teach-form").querySelectorAll("button")) {
      const isHeld = one.id === "hold" && this.takes.holding; // it must feel its release
      one.disabled = Boolean(Cue.current) && !isHeld;
    }
    $("gestures").inert = Boolean(Cue.current);
    const canPractise = Boolean(live.stream?.set) && !live.absence();
    $("practise", "button").disabled = Boolean(Cue.current) || !canPractise;
    $("practice").hidden = !live.labels.length;
    const note = live.preparing ? `${PREPARING} You can record meanwhile.` : "";
    update($("teach-note"), note, () => [note && h("p", { className: "note" }, note)]);
    this.sets.show();
    this.actions.show();
  }

  #sayLearning() {
    say(this.live.preparing ? `Learning… ${PREPARING}` : "Learning…", "busy");
  }

  async refresh() {
    const [{ live }, mine] = [this, ++this.#refreshes];
    const { set } = live;
    if (!live.statuses.size) return;
    if (set !== this.#set) {
      this.#set = set;
      this.practice.clear();
      this.practice.warnings = [];
      const row = (/** @type {string} */ label) =>
        h("div", { className: "row" }, h("span", {}, label), bars(label));
      update($("gestures"), set, () => live.labels.map(row)); // the rest waits for the daemon
    }
    /** @typedef {{gestures: Gesture[], advice: string[], data: string}} Known */
    /** @type {[Known, {examples: Example[]}, {examples: Example[]}, {changes: Change[]}, void]} */
    const [{ gestures, advice, data }, { examples }, removed, { changes }] = await Promise.all([
      live.command("gestures"),
      live.command("examples"),
      live.command("examples", { deleted: true }),
      live.command("history"),
      this.sets.refresh(),
    ]);
    if (mine < this.#shown || set !== live.set) return;
    this.#shown = mine;
    for (const { change, undone } of changes) {
      const event = this.#refuted.get(`${set}/${change}`);
      if (event) event.refuted = !undone;
    }
    this.gestures = gestures;
    const of = (/** @type {string} */ label) => examples.filter((e) => e.labels.includes(label));
    const takes = removed.examples.filter((e) => e.reason === "unfinished");
    const deleted = removed.examples.filter((e) => e.reason !== "renamed" && !takes.includes(e));
    fill($("labels"), ...gestures.map(({ label }) => h("option", { value: label })));
    fill($("data"), `Kept in ${data}`);
    const warned = gestures.flatMap((gesture) => gesture.warnings);
    const general = advice.filter((text) => !warned.includes(text));
    fill($("advice"), ...general.map((text) => h("p", { className: "note" }, text)));
    const practised = this.practice.warnings;
    const warningsOf = (/** @type {Gesture} */ { label, warnings }) => [
      ...warnings,
      ...practised.flatMap(([own, text]) => (own === label ? text : [])),
    ];
    const whose = live.sets.size ? " for this kind of source" : "";
    $("gestures-head").hidden = !gestures.length;
    update($("gestures"), [set, gestures, examples, removed, changes, practised], () => [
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
        button("Erase the history and what was deleted", () => this.#purge(), "quiet"),
    ]);
  }

  /**
   * Undoes a change to the data folder, and trains.
   * @param {number} change
   * @param {string} set the gesture set whose history has it
   */
  undo(change, set = this.#set) {
    return this.#edit("undo", { change, set }, "Undone.", (undoing) => {
      const [old, name] = this.#renames.get(`${set}/${change}`) ?? [];
      if (!old || !name) return;
      this.#renames.set(`${set}/${undoing}`, [name, old]);
      return this.actions.follow(name, old);
    });
  }

  /**
   * @param {string} label
   * @param {Kept} reply
   */
  async #kept(label, { examples, change, set, odd = [], broken, untrained }) {
    for (const id of odd) this.#odd.add(id);
    if (odd.length) this.#open.add(label);
    this.live.separate = false;
    /** @type {{gestures: Gesture[]}} */
    const { gestures } = await this.live.command("gestures", { set });
    await this.refresh();
    const total = gestures.find((gesture) => gesture.label === label)?.examples ?? 0;
    const next = total < 2 ? "Show it once more." : "Try it now.";
    const unlike = odd.length ? ` ${odd.length} unlike the others: replay to check.` : "";
    const gap = broken ? " The frames broke off, so only whole repetitions were kept." : "";
    const kept = `Kept ${counted(examples.length, "example")} of ${label}.${gap}${unlike}`;
    const undo = () => this.undo(change, set);
    const text = label === IGNORE ? "Kept as motion to ignore." : `${kept} ${next}`;
    if (untrained && gestures.length)
      say(`Kept, but not learnt: ${untrained}`, "bad", button("Undo", undo));
    else say(text, "good", button("Undo", undo));
  }

  /**
   * A change to the examples, after which the daemon trains.
   * @param {string} command
   * @param {object} fields
   * @param {string} done
   * @param {(change: number) => unknown} [follow] what else to do before the user is told
   */
  async #edit(command, fields, done, follow) {
    const asked = { set: this.#set, ...fields, train: true };
    const { untrained, change } = await this.#choose(command, asked, true);
    await follow?.(change);
    const failed = untrained && this.gestures.length;
    const text = failed ? `${done} Not learnt: ${untrained}` : done;
    const title = command === "undo" ? "Redo" : "Undo";
    const undo = change && button(title, () => this.undo(change, asked.set));
    say(text, failed ? "bad" : "good", undo);
  }

  /**
   * Renames a gesture. If another has that name, the user is asked whether to merge them.
   * @param {string} gesture
   * @param {HTMLInputElement} input
   */
  async #rename(gesture, input) {
    const label = newName(input, gesture).normalize();
    const { gestures } = await this.live.command("gestures"); // another tab may have added one
    const merges = gestures.some((/** @type {Gesture} */ other) => other.label === label);
    const question = `There is a gesture called ${label} already. Merge ${gesture} into it?`;
    if (label === gesture || (merges && !confirm(question))) {
      input.value = gesture;
      return;
    }
    this.#open.add(label);
    const done = merges ? `Merged ${gesture} into ${label}.` : "Renamed.";
    if (merges) return this.#edit("rename", { example: gesture, label }, done);
    await this.#edit("rename", { example: gesture, label }, done, (change) => {
      this.#renames.set(`${this.#set}/${change}`, [gesture, label]);
      return this.actions.follow(gesture, label);
    });
  }

  async #purge() {
    if (
      !confirm("Erase all deleted examples and unfinished takes, of every source? This is final.")
    ) {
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
    if (trains) this.#sayLearning();
    const reply = await this.live
      .command(command, fields)
      .catch((error) => {
        update($("gestures"), null, () => []); // so that the control shows the daemon's value again
        throw error;
      })
      .finally(() => this.refresh());
    say(reply.warning ?? "", "bad");
    return reply;
  }

  /** @param {string} example */
  async #replay(example) {
    this.replay(
      example,
      await call("example", { example, stream: this.live.name, set: this.#set }),
    );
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
      attempt(() =>
        this.#edit("rename", { example: id, label: newName(name, labels[0]) }, "Renamed."),
      );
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
    // A `toggle` event could come after the list has been rebuilt.
    const note = () => this.#open[details.open ? "add" : "delete"](key);
    new MutationObserver(note).observe(details, { attributeFilter: ["open"] });
    return details;
  }
}

/**
 * The name in a field. An empty one is refused, and the field gets its earlier name back.
 * @param {HTMLInputElement} input
 * @param {string} earlier
 */
function newName(input, earlier) {
  if (input.value.trim()) return input.value.trim();
  input.value = earlier;
  throw new Error("a gesture needs a name, so it keeps the one that it had");
}

/** @param {string} label */
function spoken(label) {
  return label === IGNORE ? "to ignore" : label;
}
