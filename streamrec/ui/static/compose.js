// The Compose tab: the vocabulary as text. The daemon checks it, and serves it as soon as it is right.

import { Refusal } from "./api.js";
import { $, button, fill, h, reason, update } from "./dom.js";
import { keepDraft, readDraft } from "./drafts.js";
import { exampleVocabulary } from "./example.js";

const TYPING_MS = 700;
const WAITING =
  "Not applied yet, as the recogniser does not answer. Your text is kept until it does.";
/** @type {VocabularyDraft["verdict"]} */
const APPLIED = { text: "Applied. Try it now.", kind: "good" };

/** The vocabulary of one gesture set, as this tab has it. */
class VocabularyDraft {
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

  get isEdited() {
    return this.text !== this.served;
  }

  /** @param {{text: string, version: string}} now the daemon's text, to count the edits from */
  rebase({ text, version }) {
    [this.served, this.version] = [text, version];
    this.keep();
  }

  keep() {
    const { key, text, served, version } = this;
    if (key) keepDraft(key, this.isEdited ? { text, served, version } : null);
  }
}

export class Compose {
  #editor = $("vocabulary", "textarea");
  #draft = new VocabularyDraft("", "");
  /** @type {Map<string, VocabularyDraft>} */
  #drafts = new Map();
  /** What the verdict depends on besides the text, as it was when the daemon last gave one. */
  #checkedWith = "";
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
      const matters = this.#draft.isEdited || !$("compose").hidden;
      if (matters && this.#checkedWith !== this.#circumstances) this.refresh();
    });
  }

  /** Fetches the daemon's text, which a renamed gesture changes, or applies the user's own. */
  refresh() {
    this.#follow();
    this.#syncing = this.#syncing.then(() => this.#sync());
    return this.#syncing;
  }

  get #circumstances() {
    return JSON.stringify([this.#draft.key, this.live.status?.run, this.live.labels]);
  }

  /** Turns to the draft of the gesture set that is shown. With no daemon, the last one stays. */
  #follow() {
    const [status, before, { set }] = [this.live.status, this.#draft, this.live];
    const key = status ? `vocabulary of ${set} in ${status.data}` : before.key;
    if (key !== before.key) {
      this.#draft = this.#drafts.get(key) ?? new VocabularyDraft(key, set);
      this.#drafts.set(key, this.#draft);
      if (!before.key && before.text) {
        // This was typed before the page knew whose it was. It must not replace a kept draft.
        this.#draft.text = [this.#draft.text, before.text].filter(Boolean).join("\n");
        this.#draft.keep();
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
    Object.assign(this.#draft, { text: this.#editor.value, verdict: { text: "" } }).keep();
    this.#show();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = 0;
      this.refresh();
    }, TYPING_MS);
  }

  #discard() {
    Object.assign(this.#draft, { text: this.#draft.served, verdict: { text: "" } }).keep();
    return this.refresh();
  }

  /** Applies the user's text over what another tab or program has made of the vocabulary. */
  async #overrule() {
    const draft = this.#draft;
    draft.verdict = { text: "Applying…" };
    this.#show();
    await this.#fetch(draft).then(
      (now) => draft.rebase(now),
      () => null, // it is tried again below, which says why it fails
    );
    return this.refresh();
  }

  /** @param {VocabularyDraft} draft */
  async #fetch({ set }) {
    const { text, version } = await this.live.command("vocabulary", { set });
    return { text: text.replace(/\r\n?/g, "\n"), version }; // as a textarea has it
  }

  async #sync() {
    this.#follow();
    const draft = this.#draft;
    let { text } = draft;
    this.#checkedWith = this.#circumstances;
    try {
      if (!this.live.status) throw new Error(WAITING);
      const now = await this.#fetch(draft);
      if (!draft.isEdited) {
        if (draft.verdict.kind !== "good" || now.text !== draft.text) draft.verdict = { text: "" };
        draft.text = now.text;
      } else if (now.text === draft.text) draft.verdict = APPLIED;
      if (now.text === draft.served || now.text === draft.text) draft.rebase(now);
      ({ text } = draft);
      if (draft.isEdited && !this.#timer) await this.#apply(draft);
    } catch (error) {
      if (!(error instanceof Refusal)) this.#checkedWith = "";
      if (text === draft.text) draft.verdict = verdictOn(error, draft.isEdited);
    }
    this.#show();
  }

  /** @param {VocabularyDraft} draft */
  async #apply(draft) {
    const { text, version, set } = draft;
    // A fault stays in view while the same text is checked again.
    if (draft.verdict.kind !== "bad") draft.verdict = { text: "Applying…" };
    this.#show();
    const reply = await this.live.command("vocabulary", { text, version, set });
    draft.rebase({ text, version: reply.version });
    if (!draft.isEdited) draft.verdict = APPLIED;
  }

  #show() {
    const [editor, draft, { labels, sets }] = [this.#editor, this.#draft, this.live];
    const { text, kind = "", line = null, conflict = false } = draft.verdict;
    if (editor.value !== draft.text) editor.value = draft.text;
    editor.rows = Math.max(12, draft.text.split("\n").length + (line ? 5 : 1));
    editor.disabled = Boolean(this.live.status) && !labels.length && !draft.isEdited;
    $("sample").hidden = !labels.length || !draft.version || Boolean(draft.text.trim());
    $("discard").hidden = !draft.isEdited || kind !== "bad" || conflict;
    $("fault").hidden = !line;
    $("fault").style.setProperty("--line", String(line));
    fill($("fault-text"), text);
    const source = sets.size > 1 && sets.get(draft.set)?.source;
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
 * @param {boolean} isEdited whether the user has text that is not applied
 * @returns {VocabularyDraft["verdict"]}
 */
function verdictOn(error, isEdited) {
  if (!(error instanceof Refusal)) return { text: isEdited ? WAITING : "" };
  const text = reason(reason(error).replace(/^Vocabulary: (line \d+: )?/i, ""));
  return { text, kind: "bad", line: error.line, conflict: text.includes("has been changed since") };
}
