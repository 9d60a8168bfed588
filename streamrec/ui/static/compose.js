// The Compose tab: the vocabulary as text. The daemon checks it, and serves it as soon as it is right.

import { Refusal } from "./api.js";
import { $, button, fill, h, reason } from "./dom.js";

const TYPING_MS = 700;

export class Compose {
  #editor = $("vocabulary", "textarea");
  /** The text that the daemon has. */
  #served = "";
  /** Of that text. The daemon refuses an edit that began from another version. */
  #version = "";
  #timer = 0;
  #applying = Promise.resolve();

  /** @param {import("./live.js").Live} live */
  constructor(live) {
    this.live = live;
    this.#editor.oninput = () => this.#edited();
    $("sample").onclick = () => {
      const [first, second = first] = live.labels.map((label) => JSON.stringify(label));
      this.#insert(
        `[patterns]\ntwice = [${first}, ${first}]\n\n[roles]\nS = ["twice"]\nVI = [${second}]\n`,
      );
    };
  }

  /** Fetches the daemon's text, which a renamed gesture changes, unless the user has their own. */
  async refresh() {
    const { labels } = this.live;
    const word = (/** @type {string} */ label) =>
      button(label, () => this.#insert(JSON.stringify(label)), "tiny");
    fill($("words"), ...labels.map(word));
    const fetching = this.live.command("vocabulary");
    // What is typed meanwhile waits, since it needs the version that it began from.
    this.#applying = Promise.allSettled([this.#applying, fetching]).then(() => {});
    const { text, version } = await fetching;
    if (text === this.#served) this.#version = version;
    if (this.#editor.value !== this.#served) return;
    this.#editor.value = text;
    this.#served = this.#editor.value;
    this.#version = version;
    this.#editor.disabled = !labels.length;
    this.#mark(labels.length ? "" : "Teach a gesture first: patterns are made of them.", "", null);
  }

  /** @param {string} text */
  #insert(text) {
    const editor = this.#editor;
    editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
    editor.focus();
    this.#edited();
  }

  #edited() {
    this.#mark("", "", null);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#applying = this.#applying.then(() => this.#apply());
    }, TYPING_MS);
  }

  async #apply() {
    const text = this.#editor.value;
    try {
      this.#mark("Applying…", "", null);
      if (text !== this.#served) {
        const reply = await this.live.command("vocabulary", { text, version: this.#version });
        this.#version = reply.version;
      }
      this.#served = text;
      if (text === this.#editor.value) this.#mark("Applied. Try it now.", "good", null);
    } catch (error) {
      if (text !== this.#editor.value) return;
      const cause = reason(error).replace(/^Vocabulary: (line \d+: )?/, "");
      this.#mark(reason(cause), "bad", error instanceof Refusal ? error.line : null);
      if (cause.includes("has been changed since")) this.#offerChoice();
    }
  }

  /** Another tab or program has changed the vocabulary, so the user says which one to keep. */
  #offerChoice() {
    const theirs = () => {
      this.#editor.value = this.#served;
      return this.refresh();
    };
    const mine = async () => {
      const { text, version } = await this.live.command("vocabulary");
      [this.#served, this.#version] = [text, version];
      this.#edited();
    };
    const choices = [button("Load the other text", theirs), button("Replace it with mine", mine)];
    $("verdict").append(h("span", { className: "row" }, ...choices));
  }

  /**
   * @param {string} text
   * @param {string} className
   * @param {number | null} line where to show it
   */
  #mark(text, className, line) {
    const editor = this.#editor;
    editor.rows = Math.max(12, editor.value.split("\n").length + 5);
    $("sample").hidden = editor.disabled || Boolean(editor.value.trim());
    $("fault").hidden = !line;
    $("fault").style.setProperty("--line", String(line));
    fill($("fault-text"), text);
    const verdict = line ? `Not applied: see line ${line}.` : text;
    Object.assign(fill($("verdict"), verdict), { className });
  }
}
