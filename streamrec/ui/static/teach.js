// The Teach tab: it keeps the gesture list up to date, and sends the user's changes to the daemon.

import { Actions } from "./actions.js";
import { call } from "./api.js";
import { Cue } from "./cue.js";
import { $, attempt, button, counted, fill, h, pause, say, update } from "./dom.js";
import { GestureList, newName } from "./gesture-list.js";
import { Practice } from "./practice.js";
import { Sets } from "./sets.js";
import { IGNORE, PREPARING, Takes } from "./takes.js";

export class Teach {
  /** @type {Gesture[]} */
  gestures = [];
  #list = new GestureList({
    choose: (command, fields, trains) => this.#choose(command, fields, trains),
    edit: (command, fields, done) => this.#edit(command, fields, done),
    rename: (gesture, input) => this.#rename(gesture, input),
    replay: (example) => this.#replay(example),
    undo: (change) => this.undo(change),
    purge: () => this.#purge(),
  });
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
      /** @type {Stretch} */
      const stretch = await call("false_stretch", { event });
      await pause(stretch.end - event.t - this.live.age(event)); // until its last frames have come
      this.#refuted.set(await this.keep(IGNORE, stretch), event);
    } catch (error) {
      event.refuted = false;
      throw error;
    }
  }

  /** Lets only those buttons look enabled that would do something now. */
  show() {
    const { live } = this;
    for (const one of $("teach-form").querySelectorAll("button")) {
      const isHeld = one.id === "hold" && this.takes.holding; // a disabled button would miss its release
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
      this.#list.showNames(set, live.labels);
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
    fill($("labels"), ...gestures.map(({ label }) => h("option", { value: label })));
    fill($("data"), `Kept in ${data}`);
    const warned = gestures.flatMap((gesture) => gesture.warnings);
    const general = advice.filter((text) => !warned.includes(text));
    fill($("advice"), ...general.map((text) => h("p", { className: "note" }, text)));
    this.#list.show({
      set,
      gestures,
      examples,
      removed: removed.examples,
      changes,
      practiceWarnings: this.practice.warnings,
      hasModels: live.sets.size > 0,
    });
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
    for (const id of odd) this.#list.odd.add(id);
    if (odd.length) this.#list.unfolded.add(label);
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
    this.#list.unfolded.add(label);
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
   * Sends a command, refreshes the list, and returns the reply.
   * @param {string} command
   * @param {object} fields
   */
  async #choose(command, fields, trains = false) {
    if (trains) this.#sayLearning();
    const reply = await this.live
      .command(command, fields)
      .catch((error) => {
        this.#list.clear();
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
}
