// The Compose tab: the vocabulary as text. The daemon checks it, and serves it as soon as it is right.

import { Refusal } from "./api.js";
import { $, button, fill, h, reason, update } from "./dom.js";
import { keepDraft, readDraft } from "./drafts.js";
import { exampleVocabulary } from "./example.js";

const TYPING_MS = 700;
const WAITING =
  "Not applied yet, as the recogniser does not answer. Your text is kept until it does.";
/** @type {Sheet["verdict"]} */
const APPLIED = { text: "Applied. Try it now.", kind: "good" };

/** The vocabulary of one gesture set, as this tab has it. */
class Sheet {
  /** What the editor shows. */
  text = "";
  /** The daemon's text that the edits began from. */
  served = "";
  /** Of that text. The daemon refuses an edit that began from another version. */
  version = "";
  /** @type {{text: string, kind?: "good" | "bad", line?: number | null, conflict?: boolean}} */
  verdict = { text: "" };

  /**
   * @param {string} key under which its draft is kept, or "" until a daemon has answered
   * @param {string} set
   */
  constructor(key, set) {
    this.key = key;
    this.set = set;
    if (key) Object.assign(this, readDraft(key));
  }

  get isDraft() {
    return this.text !== this.served;
  }

  /** @param {{text: string, version: string}} now the daemon's text, to count the edits from */
  rebase({ text, version }) {
    [this.served, this.version] = [text, version];
    this.keep();
  }

  keep() {
    const { key, text, served, version } = this;
    if (key) keepDraft(key, this.isDraft ? { text, served, version } : null);
  }
}

export class Compose {
  #editor = $("vocabulary", "textarea");
  #sheet = new Sheet("", "");
  /** @type {Map<string, Sheet>} */
  #sheets = new Map();
  /** What the verdict depends on besides the text, as it was when the daemon last gave one. */
  #judged = "";
  #timer = 0;
  #syncing = Promise.resolve();

  /** @param {import("./live.js").Live} live */
  constructor(live) {
    this.live = live;
    this.#editor.oninput = () => this.#edited();
    $("sample").onclick = () => this.#insert(exampleVocabulary(live.labels));
    $("discard").onclick = () => this.#discard();
    live.addEventListener("model", () => {
      this.#follow();
      const matters = this.#sheet.isDraft || !$("compose").hidden;
      if (matters && this.#judged !== this.#circumstances) this.refresh();
    });
  }

  /** Fetches the daemon's text, which a renamed gesture changes, or applies the user's own. */
  refresh() {
    this.#follow();
    this.#syncing = this.#syncing.then(() => this.#sync());
    return this.#syncing;
  }

  get #status() {
    const all = [...this.live.statuses.values()];
    return all.find((status) => this.live.name in status.streams) ?? all.at(0);
  }

  get #circumstances() {
    return JSON.stringify([this.#sheet.key, this.#status?.run, this.live.labels]);
  }

  /** Turns to the sheet of the gesture set that is shown. With no daemon, the last one stays. */
  #follow() {
    const [status, before, { set }] = [this.#status, this.#sheet, this.live];
    const key = status ? `vocabulary of ${set} in ${status.data}` : before.key;
    if (key !== before.key) {
      this.#sheet = this.#sheets.get(key) ?? new Sheet(key, set);
      this.#sheets.set(key, this.#sheet);
      if (!before.key && before.text) {
        // This was typed before the page knew whose it was. It must not replace a kept draft.
        this.#sheet.text = [this.#sheet.text, before.text].filter(Boolean).join("\n");
        this.#sheet.keep();
      }
    }
    this.#show();
  }

  /** @param {string} text */
  #insert(text) {
    const editor = this.#editor;
    editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
    editor.focus();
    this.#edited();
  }

  #edited() {
    Object.assign(this.#sheet, { text: this.#editor.value, verdict: { text: "" } }).keep();
    this.#show();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = 0;
      this.refresh();
    }, TYPING_MS);
  }

  #discard() {
    Object.assign(this.#sheet, { text: this.#sheet.served, verdict: { text: "" } }).keep();
    return this.refresh();
  }

  /** Applies the user's text over what another tab or program has made of the vocabulary. */
  async #overrule() {
    const sheet = this.#sheet;
    sheet.verdict = { text: "Applying…" };
    this.#show();
    await this.#fetch(sheet).then(
      (now) => sheet.rebase(now),
      () => null, // it is tried again below, which says why it fails
    );
    return this.refresh();
  }

  /** @param {Sheet} sheet */
  async #fetch({ set }) {
    const { text, version } = await this.live.command("vocabulary", { set });
    return { text: text.replace(/\r\n?/g, "\n"), version }; // as a textarea has it
  }

  async #sync() {
    this.#follow();
    const sheet = this.#sheet;
    let { text } = sheet;
    this.#judged = this.#circumstances;
    try {
      if (!this.#status) throw new Error(WAITING);
      const now = await this.#fetch(sheet);
      if (!sheet.isDraft) {
        if (sheet.verdict.kind !== "good" || now.text !== sheet.text) sheet.verdict = { text: "" };
        sheet.text = now.text;
      } else if (now.text === sheet.text) sheet.verdict = APPLIED;
      if (now.text === sheet.served || now.text === sheet.text) sheet.rebase(now);
      ({ text } = sheet);
      if (sheet.isDraft && !this.#timer) await this.#apply(sheet);
    } catch (error) {
      if (!(error instanceof Refusal)) this.#judged = "";
      if (text === sheet.text) sheet.verdict = verdictOn(error, sheet.isDraft);
    }
    this.#show();
  }

  /** @param {Sheet} sheet */
  async #apply(sheet) {
    const { text, version, set } = sheet;
    sheet.verdict = { text: "Applying…" };
    this.#show();
    const reply = await this.live.command("vocabulary", { text, version, set });
    sheet.rebase({ text, version: reply.version });
    if (!sheet.isDraft) sheet.verdict = APPLIED;
  }

  #show() {
    const [editor, sheet, { labels, sets }] = [this.#editor, this.#sheet, this.live];
    const { text, kind = "", line = null, conflict = false } = sheet.verdict;
    if (editor.value !== sheet.text) editor.value = sheet.text;
    editor.rows = Math.max(12, sheet.text.split("\n").length + (line ? 5 : 1));
    editor.disabled = Boolean(this.#status) && !labels.length && !sheet.isDraft;
    $("sample").hidden = !labels.length || !sheet.version || Boolean(sheet.text.trim());
    $("discard").hidden = !sheet.isDraft || kind !== "bad" || conflict;
    $("fault").hidden = !line;
    $("fault").style.setProperty("--line", String(line));
    fill($("fault-text"), text);
    const source = sets.size > 1 && sets.get(sheet.set)?.source;
    fill(
      $("vocabulary-of"),
      source && `Each kind of source has its own vocabulary. This one is for: ${source}.`,
    );
    const idle = editor.disabled ? "Teach a gesture first: patterns are made of them." : text;
    const verdict = line ? `Not applied: see line ${line}.` : idle;
    $("verdict").className = kind;
    update($("verdict"), verdict, () => [
      verdict,
      conflict &&
        h(
          "span",
          { className: "row" },
          button("Load the other text", () => this.#discard()),
          button("Replace it with mine", () => this.#overrule()),
        ),
    ]);
    update($("words"), labels, () =>
      labels.map((label) => button(label, () => this.#insert(JSON.stringify(label)), "tiny")),
    );
  }
}

/**
 * @param {unknown} error
 * @param {boolean} isDraft whether the user has text that is not applied
 * @returns {Sheet["verdict"]}
 */
function verdictOn(error, isDraft) {
  if (!(error instanceof Refusal)) return { text: isDraft ? WAITING : "" };
  const text = reason(reason(error).replace(/^Vocabulary: (line \d+: )?/i, ""));
  return { text, kind: "bad", line: error.line, conflict: text.includes("has been changed since") };
}
