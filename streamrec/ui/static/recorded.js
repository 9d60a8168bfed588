// A recording, played from the server a few seconds at a time. What it shows depends only on `t`.

import { Refusal } from "./api.js";
import { attempt, clamp, reason } from "./dom.js";
import { release } from "./live.js";
import { countUpTo, floats, Motion, quantile } from "./motion.js";

const BEHIND_S = 5;
const AHEAD_S = 10;
const LONGEST_STEP_S = 0.25; // playing slows down rather than leaps, if drawing falls behind
const RECOGNISING = "Recognising…";

/** @implements {Feed} */
export class Recorded {
  /** @type {Motion | null} */
  motion = null;
  /** @type {Recognised[]} */
  events = [];
  /** What keeps events from being shown, if anything. */
  note = RECOGNISING;
  playing = false;
  /** Where playing stops, to show one span. */
  until = Number.POSITIVE_INFINITY;
  /** @type {{t: number[], activity: Activity[]}} */
  #activities = { t: [], activity: [] };
  #fetched = { motion: Number.NaN, activity: Number.NaN };
  #fetching = { motion: false, activity: false };

  #handle;
  /** Whether the events may be those of an earlier model. */
  #outdated = true;
  #recognising = false;

  /** @param {import("./opening.js").RemoteRecording} handle */
  constructor(handle) {
    const { overview } = handle;
    this.#handle = handle;
    this.overview = overview;
    this.name = overview.name;
    this.t = overview.first;
    const values = floats(overview.effort);
    const t = Float64Array.from(values, (_, i) => overview.first + i * overview.effort_s);
    this.effort = { t, values, top: quantile(values, 0.99) || quantile(values, 1) };
  }

  get activity() {
    const { t, activity } = this.#activities;
    return (this.t <= t[t.length - 1] + 0.2 && activity[countUpTo(t, this.t) - 1]) || {};
  }

  /** @param {Recognised} event */
  age(event) {
    return this.t - event.t;
  }

  absence() {
    return "";
  }

  /** Has the events found again. That waits until the recording is next drawn. */
  outdate() {
    [this.#outdated, this.note] = [true, RECOGNISING];
  }

  async #recognise() {
    [this.#outdated, this.#recognising] = [false, true];
    try {
      const { events } = await this.#handle.call("events");
      this.events = [];
      for (const one of events ?? []) {
        if (one.level) this.events.push(one);
        else release(this.events, one);
      }
      this.note = events ? "" : "There is no model, so there are no events.";
      this.#fetched = { motion: Number.NaN, activity: Number.NaN };
    } catch (error) {
      this.note = reason(error);
      if (error instanceof Refusal) this.events = [];
    }
    if (this.note) this.#activities = { t: [], activity: [] };
    if (this.#outdated) this.note = RECOGNISING;
    this.#recognising = false;
  }

  /** @param {number} t */
  seek(t) {
    this.t = clamp(t, this.overview.first, this.overview.last);
    this.until = Number.POSITIVE_INFINITY;
  }

  /** @param {Stretch} stretch */
  play({ start, end }) {
    this.seek(start);
    [this.playing, this.until] = [true, end];
  }

  /** @param {number} seconds since the last call */
  tick(seconds) {
    const { first, last } = this.overview;
    if (this.playing) this.t += Math.min(seconds, LONGEST_STEP_S);
    if (this.t >= this.until) {
      this.seek(this.until);
      this.playing = false;
    } else if (this.t > last) this.t = first;
    this.#fetch("motion", "window", (drawn) => {
      this.motion = Motion.from(drawn);
    });
    if (this.#outdated && !this.#recognising) this.#recognise();
    if (this.note) return;
    this.#fetch("activity", "activity", (activities) => {
      this.#activities = activities;
    });
  }

  /**
   * Asks for the seconds around `t`, unless they are here or on their way.
   * @param {"motion" | "activity"} what
   * @param {string} name
   * @param {(reply: any) => void} keep
   */
  #fetch(what, name, keep) {
    const since = this.t - this.#fetched[what];
    if (this.#fetching[what] || (since > -1 && since < AHEAD_S - 4)) return;
    [this.#fetching[what], this.#fetched[what]] = [true, this.t];
    const around = { start: this.t - BEHIND_S - 1, end: this.t + AHEAD_S };
    attempt(async () => keep(await this.#handle.call(name, around))).then(() => {
      this.#fetching[what] = false;
    });
  }
}
