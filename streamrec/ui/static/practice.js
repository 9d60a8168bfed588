// A practice round: each gesture in turn, then ordinary movement; its score; and learning from it.

import { call } from "./api.js";
import { Cue } from "./cue.js";
import { $, button, counted, fill, h, reason, replayButton, say } from "./dom.js";
import { IGNORE } from "./takes.js";

export class Practice {
  /** @type {[label: string, text: string][]} of the gestures that the last round's ordinary movement set off */
  warnings = [];

  /**
   * @param {import("./live.js").Live} live
   * @param {(title: string, drawn: Drawn) => void} replay
   * @param {(change: number, set: string) => unknown} undo
   */
  constructor(live, replay, undo) {
    this.live = live;
    this.replay = replay;
    this.undo = undo;
  }

  clear() {
    fill($("practice-result"));
  }

  async run() {
    if (Cue.current) return;
    this.live.view(null);
    this.clear();
    say("");
    const cue = new Cue(this.live);
    try {
      cue.show("learning", "Practice", "Getting ready…");
      const { round, prompts, ready } = await call("practice_begin", { stream: this.live.name });
      const events = await this.#prompt(cue, round, prompts, ready);
      if (cue.ended === "cancelled") return say("Cancelled. Nothing was kept.");
      cue.show("learning", "Scoring…", "");
      this.#show(round, (await call("practice_score", { round, events })).score);
    } finally {
      cue.close();
    }
  }

  /**
   * Shows the prompts, until the user or a failing source ends them. Returns the L1 events.
   * @param {Cue} cue
   * @param {string} round
   * @param {Prompt[]} prompts
   * @param {number} ready seconds between two prompts
   */
  async #prompt(cue, round, prompts, ready) {
    const { live } = this;
    const [stream, began] = [live.name, live.t];
    /** @type {Set<Recognised>} gathered as they come, since the page keeps only the latest */
    const events = new Set();
    /** @param {number} index */
    const getReady = (index) =>
      cue.during(ready, () => {
        const next = prompts[index];
        const advice = next ? `Next, ${index + 1} of ${prompts.length}. ${next.advice}` : "";
        cue.show("ready", next ? title(next) : "Rest", advice);
      });
    await getReady(0);
    for (const [index, prompt] of prompts.entries()) {
      const { label, seconds, advice } = prompt;
      const start = live.t;
      await cue.during(seconds, (passed) =>
        cue.show("recording", title(prompt), `Now. ${advice}`, passed / seconds),
      );
      if (cue.ended && label !== IGNORE) break; // a gesture may be half made
      const end = live.t;
      await getReady(index + 1);
      try {
        if (live.name !== stream || !(end > start)) throw new Error(`${stream} stopped sending`);
        await call("practice_add", { round, asked: [start, end, label] });
      } catch (error) {
        say(`The round ended early. ${reason(error)}`, "bad");
        break;
      }
      for (const event of live.events) if (event.level === 1 && event.t > began) events.add(event);
      if (cue.ended) break;
    }
    return [...events];
  }

  /**
   * @param {string} round
   * @param {Score} score
   */
  #show(round, { text, mistakes, warnings }) {
    this.warnings = Object.entries(warnings);
    this.live.dispatchEvent(new Event("model"));
    const boxes = mistakes.map(() => h("input", { type: "checkbox", checked: true }));
    const rows = mistakes.map(({ start, end, text }, index) => {
      const replay = async () =>
        this.replay(text, await call("practice_replay", { round, start, end }));
      const play = replayButton(replay);
      boxes[index].ariaLabel = `Keep: ${text}`;
      return h("div", { className: "row example" }, boxes[index], h("span", {}, text), play);
    });
    const chosen = () => mistakes.filter((_, index) => boxes[index].checked);
    const keep = button("Keep these as examples", () => this.#keep(round, text, chosen(), keep));
    keep.className = "primary";
    for (const box of boxes)
      box.onchange = () => Object.assign(keep, { disabled: !chosen().length });
    this.#result(
      h("p", { className: "score" }, `${text}.`),
      ...rows,
      rows.length > 0 && h("p", {}, "Untick any where you did not do what was asked."),
      h(
        "div",
        { className: "row" },
        rows.length > 0 && keep,
        button("Close", () => this.clear()),
      ),
    );
  }

  /**
   * @param {string} round
   * @param {string} before the score's text
   * @param {Mistake[]} chosen
   * @param {HTMLButtonElement} clicked
   */
  async #keep(round, before, chosen, clicked) {
    clicked.disabled = true;
    say("Learning…", "busy");
    const mistakes = chosen.map(({ start, end, label }) => [start, end, label]);
    const kept = await call("practice_keep", { round, mistakes }).catch((error) => {
      clicked.disabled = false;
      throw error;
    });
    const undo = button("Undo", () => {
      this.clear();
      return this.undo(kept.change, kept.set);
    });
    const done = `Kept ${counted(kept.examples.length, "example")}`;
    try {
      await this.live.command("retrain", { set: kept.set });
      const { score } = await call("practice_score", { round, events: null });
      this.#result(
        h("p", {}, `Before: ${before}.`),
        h("p", { className: "score" }, `The same round now: ${score.text}.`),
        h("p", {}, "It has learnt from this round, so a new one is a fairer test."),
      );
      say(`${done}.`, "good", undo);
    } catch (error) {
      say(`${done}, but not learnt: ${reason(error)}`, "bad", undo);
    }
    this.live.dispatchEvent(new Event("model"));
  }

  /** @param {...import("./dom.js").Child} content */
  #result(...content) {
    fill($("practice-result"), h("h3", {}, "Practice"), ...content);
    $("practice-result").scrollIntoView({ block: "nearest" });
  }
}

/** @param {Prompt} prompt */
function title({ label }) {
  return label === IGNORE ? "Move" : label;
}
