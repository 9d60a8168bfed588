// The lists around the stage: the latest events, each gesture's bars, and health.

import { $, button, clamp, h, update } from "./dom.js";

const LEVELS = [
  { level: 3, title: "Sentences", kept: 2 },
  { level: 2, title: "Patterns", kept: 3 },
  { level: 1, title: "Motions", kept: 5 },
];
const SHOWN_S = 60;
const FRESH_S = 2.5;
const MOST_LIGHTS = 12;

/**
 * @param {Feed} feed
 * @param {(event: Recognised) => unknown} explain
 * @param {((event: Recognised) => unknown) | null} refute
 */
export function showEvents(feed, explain, refute) {
  /** @param {Recognised} event */
  const isHeld = (event) =>
    Boolean(event.held) && !(feed.t >= (event.released ?? Infinity) || over(event));
  /** @param {Recognised} event */
  const over = (event) => event.heard !== undefined && event.released !== undefined;
  const recent = feed.events.filter(
    (e) => feed.age(e) >= 0 && (feed.age(e) < SHOWN_S || isHeld(e)),
  );
  const lists = LEVELS.map(({ level, title, kept }) => {
    const events = recent
      .filter((event) => event.level === level)
      .slice(-kept)
      .reverse();
    return { level, title, events };
  }).filter(({ level, events }) => events.length || (level === 1 && feed.motion));
  const root = $("events");
  update(root, [feed.name, lists], () =>
    lists.map(({ level, title, events }) =>
      h(
        "section",
        { className: `l${level}` },
        h("h3", {}, h("b", {}, `L${level}`), title),
        ...events.map((event) =>
          h(
            "div",
            { className: event.refuted ? "event refuted" : "event" },
            wording(event),
            h("small", {}, `${Math.round(100 * event.confidence)}%`),
            h("small", { className: "age" }),
            level === 1 && button("why", () => explain(event), "tiny"),
            event.blocked === "unarmed" && h("small", {}, "not armed"),
            event.refuted && h("small", {}, "marked false"),
            level === 1 && refute && !event.refuted && button("false", () => refute(event), "tiny"),
          ),
        ),
        !events.length && h("p", {}, "none yet"),
      ),
    ),
  );
  const ages = root.querySelectorAll(".age");
  lists
    .flatMap(({ events }) => events)
    .forEach((event, index) => {
      const [age, held] = [feed.age(event), isHeld(event)];
      const text = held ? "held" : age < 1 ? "now" : `${Math.floor(age)} s ago`;
      update(ages[index], text, () => [text]);
      ages[index].parentElement?.classList.toggle("fresh", held || age < FRESH_S);
    });
}

/** @param {Recognised} event */
function wording({ level, label, parts, repetition = 1, side }) {
  const words = parts?.flatMap((word) => [word.label, h("sub", {}, word.role), " "]);
  return h(
    "span",
    {},
    ...(level === 3 && words ? words : [label]),
    side && h("em", {}, ` ${side}`),
    repetition > 1 && h("em", {}, ` ×${repetition}`),
  );
}

/** @param {string} label whose progress and confidence `showActivity` will keep up to date */
export function bars(label) {
  const bar = (/** @type {string} */ kind) =>
    h("div", { className: `bar ${kind}`, title: kind }, h("div"));
  const both = h("div", { className: "bars" }, bar("progress"), bar("confidence"));
  both.dataset.label = label;
  return both;
}

/** @param {Activity} activity */
export function showActivity(activity) {
  for (const both of document.querySelectorAll("div.bars")) {
    const label = both.getAttribute("data-label") ?? "";
    const shares = Object.hasOwn(activity, label) ? activity[label] : [0, 0];
    both.querySelectorAll("div").forEach((bar, index) => {
      if (index % 2) bar.style.width = `${Math.round(100 * clamp(shares[index >> 1], 0, 1))}%`;
    });
  }
}

/**
 * Says whether commands are armed, if they need a wake gesture.
 * @param {string | null | undefined} wake
 * @param {number | null | undefined} armed the seconds that are left
 */
export function showArmed(wake, armed) {
  const text = armed ? `Armed for ${Math.ceil(armed)} s` : `Not armed: make ${wake} first`;
  Object.assign($("armed"), { hidden: !wake || armed == null, className: armed ? "good" : "" });
  update($("armed"), text, () => [text]);
}

/** @param {Light[]} lights with trouble first, if there are too many to show */
export function showHealth(lights) {
  const more = lights.length - MOST_LIGHTS;
  const good = (/** @type {Light} */ light) => Number(light.state === "good");
  const shown =
    more > 0 ? lights.toSorted((a, b) => good(a) - good(b)).slice(0, MOST_LIGHTS) : lights;
  update($("health"), [shown, more], () => [
    ...shown.map(({ state, name, detail }) =>
      h(
        "div",
        { className: `light ${state}` },
        h("i"),
        h("span", {}, name),
        h("small", {}, detail),
      ),
    ),
    more > 0 && h("p", {}, `and ${more} more`),
  ]);
}
