// Recording a take: after a countdown, or while a key is held. The daemon cuts out the repetitions.

import { Cue, STEP_S } from "./cue.js";
import { $, attempt, isTyping, pause, say } from "./dom.js";

export const IGNORE = "_ignore";
export const PREPARING =
  "streamrec is preparing its code. After an install, that takes about a minute, once.";
const COUNTDOWN_S = 3;
const LEAD_S = 0.5; // kept from before a take, for those who begin early
const ONCE_S = 4;
const SEVERAL_S = 12;
const IGNORE_S = 15;
const LONGEST_S = 120;
const HELD_MS = 350; // in the name field, a longer press of Space records and a shorter one types

export class Takes {
  /** Whether a key or the button is being held to record. */
  holding = false;
  #pressTimer = 0;

  /**
   * @param {import("./live.js").Live} live
   * @param {(label: string, reply: any) => unknown} onKept
   */
  constructor(live, onKept) {
    this.live = live;
    this.onKept = onKept;
    $("teach-form").onsubmit = (event) => {
      event.preventDefault();
      this.#named(SEVERAL_S, "Make it a few times, with a rest after each");
    };
    $("once").onclick = () => this.#named(ONCE_S, "Make it once, then rest");
    $("ignore").onclick = () =>
      attempt(() => this.#record(IGNORE, IGNORE_S, "Move as you usually do, with no gesture"));
    $("hold").onpointerdown = () => this.#hold();
    for (const name of ["pointerup", "pointercancel", "blur"]) {
      addEventListener(name, () => this.#letGo());
    }
    addEventListener("keyup", (event) => {
      if (event.key !== " ") return;
      if (this.holding) event.preventDefault();
      this.#letGo();
    });
    addEventListener("keydown", (event) => this.#key(event));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const name = $("name", "input");
    if (event.key !== " ") return clearTimeout(this.#pressTimer);
    if ($("teach").hidden || !name.value.trim()) return;
    if (event.target === name && !event.repeat) {
      this.#pressTimer = setTimeout(() => this.#hold(), HELD_MS);
    } else if (event.target === name || !isTyping(event)) {
      event.preventDefault();
      if (!event.repeat) this.#hold();
    }
  }

  #hold() {
    if (Cue.current) return;
    this.holding = true;
    this.#named(LONGEST_S, "Make it, and let go");
  }

  #letGo() {
    clearTimeout(this.#pressTimer);
    if (this.holding) Cue.current?.end("done");
    this.holding = false;
  }

  /**
   * @param {number} seconds
   * @param {string} advice
   */
  #named(seconds, advice) {
    const name = $("name", "input");
    name.value = name.value.trim();
    if (!name.value) {
      say("Name the gesture first.", "bad");
      name.focus();
      return;
    }
    name.blur();
    attempt(() => this.#record(name.value, seconds, advice));
  }

  /**
   * @param {string} label
   * @param {number} seconds
   * @param {string} advice
   */
  async #record(label, seconds, advice) {
    if (Cue.current) return;
    if (this.live.absence()) throw new Error("nothing is sending, so choose a source first");
    this.live.view(null);
    say("");
    const cue = new Cue(this.live);
    try {
      await cue.during(seconds < LONGEST_S ? COUNTDOWN_S : 0, (passed) =>
        cue.show("ready", String(Math.ceil(COUNTDOWN_S - passed)), `Get ready. ${advice}`),
      );
      if (cue.ended) return;
      const kept = await this.#take(cue, label, seconds, advice);
      if (kept) await this.onKept(label, kept);
      else say("Cancelled. Nothing was kept.");
    } finally {
      cue.close();
    }
  }

  /**
   * Records and learns a take. Returns the daemon's reply, or null if the user has cancelled.
   * @param {Cue} cue
   * @param {string} label
   * @param {number} seconds
   * @param {string} advice
   */
  async #take(cue, label, seconds, advice) {
    const { live } = this;
    const [stream, began] = [live.name, performance.now()];
    const how = { lead: LEAD_S, separate: live.separate, several: seconds === SEVERAL_S };
    const reply = live.command("record", { stream, label, seconds, train: true, ...how });
    const settled = reply.catch(() => null).then(() => true);
    do {
      const passed = (performance.now() - began) / 1000;
      const cancel = cue.ended === "cancelled";
      const title = label === IGNORE ? "Move" : label;
      if (!cue.ended && passed < seconds) cue.show("recording", title, advice, passed / seconds);
      else
        cue.show("learning", cancel ? "Cancelling…" : "Learning…", live.preparing ? PREPARING : "");
      // Again and again, since a quick release can overtake the command that it ends.
      if (cue.ended) await live.command("stop", { stream, cancel }).catch(() => null);
    } while (!(await Promise.race([settled, pause(cue.ended ? 4 * STEP_S : STEP_S)])));
    if (cue.ended !== "cancelled") return reply;
    const kept = await reply.catch(() => null); // if so, the daemon had finished already
    if (kept) await live.command("undo", { change: kept.change, set: kept.set, train: true });
    return null;
  }
}
