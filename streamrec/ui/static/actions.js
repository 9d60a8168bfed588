// What each gesture does: its actions beside it, the wake gesture, and all other actions.

import { ActionForm } from "./action-form.js";
import { call } from "./api.js";
import { $, attempt, button, h, pause, reason, say, update } from "./dom.js";

const SWITCH_S = 3; // to bring another window to the front before keys are tested

/** @param {string} label whose actions `Actions.show` will keep up to date */
export function actionsOf(label) {
  const slot = h("div", { className: "actions" });
  slot.dataset.label = label;
  return slot;
}

export class Actions {
  /** @type {ActionsFile | null} */
  #file = null;
  /** Why the file cannot be shown, if that is so. */
  #fault = "";
  #fetched = "";
  #form = new ActionForm();

  /** @param {import("./live.js").Live} live */
  constructor(live) {
    this.live = live;
  }

  /** Brings every list of actions up to date. */
  show() {
    const { status } = this.live;
    const listed = status?.actions.map(({ on, does }) => [on, does]);
    const fileProblems = status?.problems.filter((text) => text.includes(status.actions_file));
    const state = JSON.stringify([status?.actions_file, listed, status?.wake, fileProblems]);
    if (state !== this.#fetched) this.#fetch(state);
    const problems = status?.actions.map(({ problem }) => problem) ?? [];
    const slots = [...$("gestures").querySelectorAll("div.actions")];
    const labels = slots.map((slot) => slot.getAttribute("data-label") ?? "");
    slots.forEach((slot, index) => {
      const label = labels[index];
      update(slot, [this.#file, problems], () => [
        ...this.#rows((on) => on === label, problems, false),
        this.#file && this.#adder("Add an action", label),
      ]);
    });
    update($("other-actions"), [this.#file, this.#fault, problems, labels], () =>
      this.#others(labels, problems),
    );
  }

  /**
   * Gives a renamed gesture its actions, unless another gesture set still has the old name.
   * @param {string} old
   * @param {string} name
   */
  async follow(old, name) {
    const { sets, set } = this.live;
    const isShared = [...sets].some(([other, { labels }]) => other !== set && labels.includes(old));
    if (this.#file && !isShared) await this.#change("move_actions", { old, new: name });
  }

  /** @param {string} state of the daemon's actions, for which the file is fetched */
  async #fetch(state) {
    this.#fetched = state;
    const [file, fault] = await (this.live.status?.actions_file
      ? call("actions", { stream: this.live.name }).then(
          (file) => [file, ""],
          (error) => [null, reason(error)],
        )
      : [null, ""]);
    if (state === this.#fetched) [this.#file, this.#fault] = [file, fault];
  }

  /**
   * @param {string} name of the call
   * @param {object} fields
   */
  async #change(name, fields) {
    try {
      this.#file = await call(name, { stream: this.live.name, ...fields });
    } catch (error) {
      this.#fetched = "";
      throw error;
    }
  }

  /**
   * @param {string[]} labels the gestures that have their actions beside them
   * @param {string[]} problems
   */
  #others(labels, problems) {
    const file = this.#file;
    if (this.#fault) return [h("h3", {}, "Actions"), h("p", { className: "bad" }, this.#fault)];
    if (!file || !(labels.length || file.actions.length || file.wake)) return [];
    const names = [...new Set([...labels, ...(file.wake ? [file.wake.on] : [])])];
    const options = names.map((value) =>
      h("option", { value, selected: value === file.wake?.on }, value),
    );
    const wake = h(
      "select",
      { id: "wake" },
      h("option", { value: "" }, "none: always armed"),
      ...options,
    );
    const seconds = h("input", {
      type: "number",
      min: "1",
      value: String(file.wake?.seconds ?? 5),
    });
    wake.onchange = seconds.onchange = () =>
      attempt(() => {
        const chosen = wake.value ? { on: wake.value, seconds: seconds.valueAsNumber } : null;
        return this.#change("set_wake", { version: file.version, wake: chosen });
      });
    return [
      h("h3", {}, "Actions"),
      h("label", { title: "It arms the other commands for a while" }, "Wake gesture", wake),
      file.wake && h("label", {}, "Arms for (s)", seconds),
      ...this.#rows((on) => !labels.includes(on), problems, true),
      this.#adder("Add an action for a pattern or sentence", ""),
      h("p", { className: "path" }, `Programs and passwords are set in ${file.path}`),
    ];
  }

  /**
   * @param {(on: string) => boolean} isWanted
   * @param {string[]} problems of each action
   * @param {boolean} named whether to say what sets each off
   */
  #rows(isWanted, problems, named) {
    const { actions = [], version } = this.#file ?? {};
    return actions.flatMap(({ on, does, fields }, index) => {
      if (!isWanted(on)) return [];
      const number = index + 1;
      const edit = () =>
        this.#form.open(
          fields ?? { on },
          (fields) => this.#change("put_action", { version, number, fields }),
          () => this.#change("remove_action", { version, number }),
        );
      return [
        h(
          "div",
          { className: "row example action" },
          h("span", {}, `${named ? `${on} ` : ""}→ ${does}`),
          button("Test", () => this.#test(number, does), "tiny"),
          fields ? button("Edit", edit, "tiny") : h("small", {}, "in the file"),
        ),
        problems[index] && h("p", { className: "note warning" }, `${reason(problems[index])}.`),
      ];
    });
  }

  /**
   * @param {string} text
   * @param {string} on
   */
  #adder(text, on) {
    /** @param {ActionFields} fields */
    const add = async (fields) => {
      const { version } = await call("actions", { stream: this.live.name }); // it replaces nothing
      await this.#change("put_action", { version, fields });
    };
    return button(text, () => this.#form.open({ on }, add, null), "tiny quiet adder");
  }

  /**
   * @param {number} number
   * @param {string} does
   */
  async #test(number, does) {
    for (let left = does.startsWith("press ") ? SWITCH_S : 0; left; left--) {
      say(`Click the window that should get the keys: ${left}`, "busy");
      await pause(1);
    }
    say("Testing…", "busy");
    await this.live.command("test_action", { number });
    say(`Done: ${does}.`);
  }
}
