// The daemons as this tab sees them: their health, every stream's events, and one stream's frames.

import { call, isLinked, server } from "./api.js";
import { attempt, counted, say } from "./dom.js";
import { floats, Motion, quantile } from "./motion.js";
import { connect } from "./streamrec.js";

export const PAST_S = 25; // less than the daemon keeps, so that all of it can be explained
const DRAWN_S = 6;
// Commands that change nothing, and those that are about one gesture set.
const READING = ["sets", "gestures", "examples", "fetch", "recent", "history", "actions"];
const OF_A_SET = [
  ...["gestures", "examples", "history", "rename", "delete", "restore", "undo"],
  ...["retrain", "mirror", "kind", "vocabulary"],
];
/** @type {Recognised[]} */
const NO_EVENTS = [];
const KEPT_EVENTS = 200;
const EVENT_AGE_S = 10; // nothing here acts on an event, so a late one is still worth showing

/**
 * It tells of "model" when the gestures that it shows may have changed, and of "hello" when the
 * server has been started again.
 * @implements {Feed}
 */
export class Live extends EventTarget {
  /** The stream that is shown. */
  name = "";
  t = 0;
  /** @type {Motion | null} */
  motion = null;
  /** @type {Activity} */
  activity = {};
  /** @type {{t: number[], values: number[], top: number}} */
  effort = { t: [], values: [], top: 0 };
  /** @type {Map<string, Status>} of the daemons that answer */
  statuses = new Map();
  /** Whether new examples start a gesture set of their own. */
  separate = false;
  /** @type {string | null} the set that the user has asked to see */
  #viewed = null;
  /** @type {string | null} the set that a stream would teach, while it fits no model */
  #home = null;
  #source = "";
  #shownSet = "";
  /** @type {Map<string, Recognised[]>} */
  #events = new Map();
  /** @type {Set<string>} daemons that were waited for in vain */
  #silent = new Set();
  /** @type {WebSocket | null} */
  #scene = null;

  /** @param {Hello} hello */
  constructor(hello) {
    super();
    this.hello = hello;
    /** The stream that the user asked for, or null for whoever is sending. */
    this.chosen = hello.stream;
    const options = { topics: ["l1", "l2", "l3", "release", "status"], maxAgeS: EVENT_AGE_S };
    this.link = hello.daemons.length ? connect((message) => this.#hear(message), options) : null;
    server.addEventListener("back", () =>
      attempt(async () => {
        Object.assign(hello, await call("hello"));
        this.#silent.clear();
        this.dispatchEvent(new Event("hello"));
      }),
    );
  }

  /** Whether the page's own server has gone. */
  get closed() {
    return !isLinked();
  }

  get events() {
    return this.#events.get(this.name) ?? NO_EVENTS;
  }

  /** @returns {Map<string, StreamStatus>} */
  get streams() {
    return new Map([...this.statuses.values()].flatMap((s) => Object.entries(s.streams)));
  }

  get stream() {
    return this.streams.get(this.name);
  }

  /** @returns {Map<string, GestureSet>} those with a model, of the daemon that is shown */
  get sets() {
    return new Map(Object.entries(this.status?.sets ?? {}));
  }

  /** The gesture set that the stream uses and teaches, if that is known. */
  get ownSet() {
    return this.stream?.set ?? this.#home;
  }

  /** The gesture set that is shown. */
  get set() {
    return this.#viewed ?? this.ownSet ?? [...this.sets.keys()][0] ?? "main";
  }

  /** The gestures of that set. */
  get labels() {
    return this.sets.get(this.set)?.labels ?? [];
  }

  /** Whether the daemon is compiling, so that learning has to wait. */
  get preparing() {
    return Boolean(this.status?.preparing);
  }

  /** That of the daemon whose stream is shown. */
  get status() {
    const all = [...this.statuses.values()];
    return all.find((status) => this.name in status.streams) ?? all.at(0);
  }

  /** @param {string | null} set to show, or null for the stream's own */
  view(set) {
    this.#viewed = set === this.ownSet ? null : set;
    this.#followSet();
  }

  /** @param {string} set that the stream would teach */
  belongsIn(set) {
    this.#home = set;
    this.#followSet();
  }

  /** @param {Recognised} event */
  age(event) {
    return (Date.now() - (event.heard ?? 0)) / 1000;
  }

  /**
   * A control command, for the daemon of the stream and the gesture set that are shown.
   * @param {string} command
   * @param {object} [fields]
   */
  command(command, fields = {}) {
    /** @type {{set?: string}} */
    const { set = this.set, ...others } = fields;
    const about = OF_A_SET.includes(command) ? { set } : {};
    return call("command", { fields: { command, ...others, ...about }, stream: this.name });
  }

  /** @param {string | null} stream */
  choose(stream) {
    this.chosen = stream;
    this.#follow();
  }

  absence() {
    if (this.closed) return "streamrec has ended. Start it again, and this page goes on.";
    if (!this.statuses.size) {
      const starting = this.hello.own || !this.#silent.size;
      return starting
        ? "Starting the recogniser. After an install, that takes up to a minute, once."
        : `No answer from ${[...this.#silent].join(", ")}. Start that daemon, and this page goes on.`;
    }
    const { stream } = this;
    if (stream) return stream.alive ? "" : `${this.name} has stopped sending.`;
    if (!this.name) return "Nobody is sending yet.";
    const others = [...this.streams.keys()].slice(0, 5).join(", ");
    return `Nothing has come from ${this.name}.${others && ` The daemon hears ${others}.`}`;
  }

  /** @returns {Light[]} */
  lights() {
    if (this.closed) return [{ state: "dead", name: location.host, detail: "has ended" }];
    /** @type {Light[]} */
    const lights = [];
    for (const name of this.hello.daemons) {
      const status = this.statuses.get(name);
      const starting = !status && (this.hello.own || !this.#silent.has(name));
      const detail = status ? "daemon" : starting ? "starting" : "no answer from the daemon";
      lights.push({ state: status ? "good" : starting ? "poor" : "dead", name, detail });
      const sources = status?.sources.slice(0, this.hello.own ? -1 : undefined); // the last is ours
      for (const { url, connected, problem, frames, bad } of sources ?? []) {
        const counts = counted(frames, "frame") + (bad ? `, ${bad} bad` : "");
        const state = connected ? (problem ? "poor" : "good") : "dead";
        lights.push({ state, name: url, detail: problem || counts });
      }
    }
    for (const [name, stream] of this.streams) {
      const untaught = this.sets.size ? "no gestures for this source" : "";
      const problem = stream.set ? stream.problem : untaught;
      if (!stream.alive) {
        lights.push({ state: "dead", name, detail: `silent for ${stream.age.toFixed(0)} s` });
      } else {
        const lost = stream.untracked.length && `, ${stream.untracked.length} not tracked`;
        const detail = problem || `${stream.fps.toFixed(0)} fps${lost || ""}`;
        lights.push({ state: problem ? "poor" : "good", name, detail });
      }
    }
    if (this.name && this.statuses.size && !this.streams.has(this.name)) {
      lights.push({ state: "dead", name: this.name, detail: "no such performer" });
    }
    return lights;
  }

  /** @param {any} message */
  #hear(message) {
    const { notice, topic, daemon, stream } = message;
    if (topic === "status/") {
      const before = this.statuses.get(daemon);
      this.statuses.set(daemon, message);
      this.#silent.delete(daemon);
      if (
        before?.revision !== message.revision ||
        before?.busy.some((command) => !READING.includes(command))
      ) {
        this.dispatchEvent(new Event("model"));
      }
    } else if (message.level) {
      const earlier = this.#events.get(stream) ?? [];
      this.#events.set(stream, [...earlier.slice(-KEPT_EVENTS), { ...message, heard: Date.now() }]);
    } else if (topic?.startsWith("release/")) {
      release(this.#events.get(stream) ?? [], message);
    } else if (notice === "closed") {
      this.statuses.clear();
      this.#events.clear();
    } else if (notice === "disconnected" || notice === "restarted") {
      for (const name in this.statuses.get(daemon)?.streams) this.#events.delete(name);
      this.statuses.delete(daemon);
      if (notice === "disconnected") this.#silent.add(daemon);
    } else if (notice === "error") say(message.text, "bad");
    if (!message.level) this.#follow();
  }

  #follow() {
    this.#followStream();
    this.#followSet();
  }

  #followSet() {
    if (!this.statuses.size) return;
    const source = JSON.stringify([this.name, this.stream?.source]);
    if (source !== this.#source) {
      // A set stays in view when its source has gone, but gives way to a new source's.
      [this.#viewed, this.#home] = [this.stream ? null : this.#shownSet || null, null];
    }
    const changed = source !== this.#source || this.set !== this.#shownSet;
    [this.#source, this.#shownSet] = [source, this.set];
    if (changed) this.dispatchEvent(new Event("model"));
  }

  #followStream() {
    const streams = this.streams;
    for (const name of this.#events.keys()) if (!streams.has(name)) this.#forget(name);
    const sending = [...streams.keys()].filter((name) => streams.get(name)?.alive).sort();
    const stays = sending.includes(this.name) || (streams.has(this.name) && !sending.length);
    const name = this.chosen ?? (stays ? this.name : (sending[0] ?? [...streams.keys()][0] ?? ""));
    if (!streams.get(name)?.alive) this.activity = {};
    const broken = this.#scene?.readyState === WebSocket.CLOSED && !this.closed;
    if (name === this.name && !broken && (streams.has(name) || !this.motion)) return;
    this.#scene?.close();
    [this.name, this.motion, this.#scene] = [name, null, null];
    this.effort = { t: [], values: [], top: 0 };
    if (!name) return;
    this.#scene = new WebSocket(`ws://${location.host}/scene?stream=${encodeURIComponent(name)}`);
    this.#scene.onmessage = ({ data }) => this.#see(JSON.parse(data));
  }

  /** @param {string} stream that no status names, though a new one's events may come first */
  #forget(stream) {
    if (this.#events.get(stream)?.every((event) => this.age(event) > 5))
      this.#events.delete(stream);
  }

  /** @param {any} pose */
  #see(pose) {
    if (pose.figure) {
      if (this.motion && pose.t < this.t) this.#events.delete(this.name); // of another clock
      this.motion = new Motion(pose.figure);
      this.effort = { t: [], values: [], top: 0 };
    }
    const { motion, effort } = this;
    if (!motion || !pose.activity) return;
    [this.t, this.activity] = [pose.t, pose.activity];
    motion.t.push(pose.t);
    motion.points.push(floats(pose.points));
    motion.channels.push(floats(pose.channels));
    motion.forgetBefore(pose.t - DRAWN_S);
    if (!pose.trails) return;
    motion.trails = pose.trails;
    effort.t.push(pose.t);
    effort.values.push(pose.effort);
    if (effort.t[0] < pose.t - PAST_S) for (const list of [effort.t, effort.values]) list.shift();
    effort.top = Math.max(quantile(effort.values, 0.98), motion.figure.names.length ? 0.05 : 1);
  }
}

/**
 * Notes on a held pose's event when it ended.
 * @param {Recognised[]} events
 * @param {{label: string, t: number}} ended
 */
export function release(events, { label, t }) {
  const event = events.findLast((event) => event.held && event.label === label);
  if (event) event.released ??= t;
}
