// The large prompt over the stage, for takes and practice rounds. One of them runs at a time.

import { $, fill, pause } from "./dom.js";

export const STEP_S = 0.1;
const DISARMED_S = 2; // at a time, so that closing the tab soon arms the commands again

/** One use of the prompt, from its first showing until `close`. */
export class Cue {
  /** @type {Cue | null} */
  static current = null;
  /** @type {"" | "done" | "cancelled"} how the user has ended it */
  ended = "";

  #disarming = 0;

  /** @param {import("./live.js").Live} live whose stream gives no command meanwhile */
  constructor(live) {
    const fields = { stream: live.name, seconds: DISARMED_S };
    const disarm = () => live.command("disarm", fields).catch(() => null);
    disarm();
    this.#disarming = setInterval(disarm, (1000 * DISARMED_S) / 4);
    Cue.current = this;
    $("view").scrollIntoView({ block: "nearest" });
    dispatchEvent(new Event("cue"));
  }

  /**
   * @param {"ready" | "recording" | "learning"} phase
   * @param {string} title large enough to read from across a room
   * @param {string} advice
   */
  show(phase, title, advice, share = 0) {
    Object.assign($("cue"), { hidden: false, className: phase });
    fill($("cue-title"), title);
    fill($("cue-advice"), advice);
    $("cue-progress", "progress").value = share;
    $("take-cancel", "button").disabled = this.ended === "cancelled";
  }

  /**
   * Calls `show` over and over, for so long or until the user ends it.
   * @param {number} seconds
   * @param {(passed: number) => void} show
   */
  async during(seconds, show) {
    const began = performance.now();
    for (let passed = 0; passed < seconds && !this.ended; ) {
      show(passed);
      await pause(STEP_S);
      passed = (performance.now() - began) / 1000;
    }
  }

  /** @param {"done" | "cancelled"} how Cancelling overrules an earlier "done". */
  end(how) {
    if (this.ended !== "cancelled") this.ended = how;
  }

  close() {
    clearInterval(this.#disarming);
    Cue.current = null;
    $("cue").hidden = true;
    dispatchEvent(new Event("cue"));
  }
}

$("take-done").onclick = () => Cue.current?.end("done");
$("take-cancel").onclick = () => Cue.current?.end("cancelled");
addEventListener("keydown", ({ key }) => key === "Escape" && Cue.current?.end("cancelled"));
