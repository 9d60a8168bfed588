// The panel over the stage: an example replayed, or a moment beside its nearest example.

import { call } from "./api.js";
import { $, button, fill, h, reason } from "./dom.js";
import { Motion } from "./motion.js";
import { Stage } from "./stage.js";

const REST_S = 0.7; // at the end of each showing
const MARGIN_S = 0.25; // kept on either side of a stretch that becomes an example

/**
 * @typedef {object} Question
 * @property {Feed} feed
 * @property {string} name the feed's, when the question was asked
 * @property {() => {stream: string} | {recording: string}} where the server finds its frames
 * @property {() => Recognised[] | null} events those on screen, or null while they are not known
 * @property {Stretch} stretch
 * @property {string | null} meant the gesture that the user meant, if that is known
 * @property {boolean} exact whether the user drew the stretch, rather than pointed near it
 * @property {boolean} latest whether to explain only the last attempt in the stretch
 * @property {(label: string, stretch: Stretch) => unknown} keep makes an example of it
 * @property {((stretch: Stretch) => unknown) | null} ignore makes motion to ignore of it
 */

/**
 * @param {Explanation} why
 * @param {string | null} meant
 */
function heading({ label, confidence, announced, instead }, meant) {
  if (announced) return `Announced as ${label}, ${Math.round(100 * confidence)}%`;
  if (!label) return "Not announced, and no gesture is near";
  if (instead) return `Announced as ${instead}, not as ${label}`;
  return label === meant ? `Not announced as ${label}` : `Not announced. The nearest is ${label}`;
}

/**
 * The events that touch a stretch, as a text to compare.
 * @param {Recognised[] | null} events
 * @param {Stretch} stretch
 */
function heardIn(events, { start, end }) {
  const touching = events?.filter((event) => event.start <= end && start <= event.end);
  return JSON.stringify(touching?.map((event) => [event.label, event.t]) ?? null);
}

export class Why {
  /** @type {Stretch | null} what is being explained */
  stretch = null;
  /** @type {{stage: Stage, motion: Motion}[]} */
  #panes = [];
  /** @type {Question | null} */
  #question = null;
  /** The events in the stretch that the answer went by, or "" until it has come. */
  #heard = "";
  #began = 0;
  #asked = 0;

  constructor() {
    $("close-why").onclick = () => this.close();
    addEventListener("keydown", (event) => event.key === "Escape" && this.close());
  }

  close() {
    this.#asked++;
    [this.#panes, this.stretch, this.#question] = [[], null, null];
    $("why").hidden = true;
  }

  /**
   * @param {string} title
   * @param {Drawn} drawn
   */
  replay(title, drawn) {
    this.close();
    this.#show(title, "", [["", drawn]]);
  }

  /** @param {Question} question */
  async explain(question) {
    const [mine, { where, meant, exact, latest }] = [++this.#asked, question];
    const { start, end } = question.stretch;
    [this.#question, this.stretch] = [question, latest ? null : { start, end }];
    const events = question.events();
    this.#heard = "";
    this.#show("Looking…", "", []);
    /** @type {Explanation} */
    let why;
    try {
      why = await call("explain", { ...where(), start, end, label: meant, events, latest });
    } catch (error) {
      if (mine === this.#asked) this.#show("Nothing to compare", reason(error), []);
      return;
    }
    if (mine !== this.#asked) return;
    this.#question = { ...question, stretch: why.stretch, latest: false };
    this.#heard = heardIn(events, why.stretch);
    const found = why.label && !latest ? why : why.stretch;
    this.stretch = exact
      ? { start, end }
      : { start: found.start - MARGIN_S, end: found.end + MARGIN_S };
    const agrees = why.announced && !why.instead;
    this.#show(heading(why, meant), agrees ? "" : `${reason(why.text)}.`, [
      ["The performance", why.performance],
      [`An example of ${why.label}`, why.example],
    ]);
    this.#offer(this.#question, this.stretch, why.labels);
  }

  /**
   * Closes the explanation of a feed that is no longer shown, and renews one that its events outdate.
   * @param {Feed} feed
   */
  sync(feed) {
    const question = this.#question;
    if (!question) return;
    if (question.feed !== feed || question.name !== feed.name) this.close();
    else if (this.#heard && this.#heard !== heardIn(question.events(), question.stretch)) {
      this.explain(question);
    }
  }

  /**
   * Lets the user say which gesture was meant, and keep the stretch as an example of it.
   * @param {Question} question
   * @param {Stretch} stretch
   * @param {string[]} labels
   */
  #offer(question, stretch, labels) {
    const { meant, keep, ignore } = question;
    const options = labels.map((value) => h("option", { value, selected: value === meant }, value));
    const picker = h(
      "select",
      { id: "why-meant" },
      h("option", { value: "" }, "choose…"),
      ...options,
    );
    picker.onchange = () => this.explain({ ...question, meant: picker.value || null });
    const name = h("input", { value: meant ?? "", placeholder: "Its name", ariaLabel: "Gesture" });
    name.setAttribute("list", "labels");
    /** @param {() => unknown} action */
    const closing = (action) => () => {
      this.close();
      return action();
    };
    const keeping = button(
      "Keep as an example of",
      closing(() => keep(name.value.trim(), stretch)),
      "primary",
    );
    name.oninput = () => {
      keeping.disabled = !name.value.trim();
    };
    keeping.disabled = !meant;
    fill(
      $("why-actions"),
      h("label", { htmlFor: picker.id, className: "inline" }, "I meant"),
      picker,
      keeping,
      name,
      ignore &&
        button(
          "Ignore motion like this",
          closing(() => ignore(stretch)),
        ),
    );
  }

  /**
   * @param {string} title
   * @param {string} text
   * @param {[string, Drawn | null][]} panes
   */
  #show(title, text, panes) {
    $("why").hidden = false;
    $("why").scrollIntoView({ block: "nearest" });
    fill($("why-title"), title);
    fill($("why-text"), text);
    fill($("why-actions"));
    fill($("why-panes"));
    this.#began = performance.now();
    this.#panes = panes.flatMap(([caption, drawn]) => {
      if (!drawn?.t.length) return [];
      const canvas = h("canvas");
      $("why-panes").append(h("figure", {}, canvas, h("figcaption", {}, caption)));
      return { stage: new Stage(canvas), motion: Motion.from(drawn) };
    });
  }

  /**
   * Plays the panes from their starts together, over and over.
   * @param {boolean} mirrored
   */
  draw(mirrored) {
    const longest = Math.max(...this.#panes.map(({ motion }) => motion.last - motion.first));
    const passed = ((performance.now() - this.#began) / 1000) % (longest + REST_S);
    for (const { stage, motion } of this.#panes) {
      stage.mirrored = mirrored;
      stage.draw(motion, Math.min(motion.first + passed, motion.last));
    }
  }
}
