// The labels of one recording while they are edited, with proposals among them. No DOM.

const ROUNDING_S = 0.001; // of a span's times

/** @type {(a: Stretch, b: Stretch) => boolean} by over half of the shorter */
const coincide = (a, b) =>
  Math.min(a.end, b.end) - Math.max(a.start, b.start) >
  Math.min(a.end - a.start, b.end - b.start) / 2;

/** @param {Span} span */
function check({ start, end, label }) {
  if (!label) throw new Error("A span needs a name: type that of its gesture.");
  if (Number.isNaN(start + end))
    throw new Error("Type the start and the end as numbers of seconds.");
  if (end <= start) {
    throw new Error(
      `A span must end after it starts, and this one would run from ${start} to ${end} s.`,
    );
  }
}

export class Spans {
  /** @type {Span | null} */
  selected = null;
  /** @type {Span[]} so that they are not proposed again */
  #rejected = [];
  /** @type {{all: Span[], rejected: Span[], selected: Span | null}[]} */
  #history = [];
  #saved;

  /** @param {Overview} overview */
  constructor({ spans, first, last }) {
    /** In order of time. The list and its spans are replaced, never changed. */
    this.all = spans;
    this.whole = { start: first, end: last };
    this.#saved = JSON.stringify(this.accepted);
  }

  /** @returns {Rows} */
  get accepted() {
    return this.all.filter((span) => !span.proposed).map((s) => [s.start, s.end, s.label]);
  }

  get proposed() {
    return this.all.filter((span) => span.proposed);
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  get unsaved() {
    return JSON.stringify(this.accepted) !== this.#saved;
  }

  /** @returns {Rows} what the label file had when it was last read or saved */
  get saved() {
    return JSON.parse(this.#saved);
  }

  /**
   * Takes over what somebody else has changed in the label file, and keeps the user's own edits.
   * @param {Span[]} theirs all that the file has now
   */
  merge(theirs) {
    const row = (/** @type {Span} */ s) => JSON.stringify([s.start, s.end, s.label]);
    const [before, now] = [this.saved.map((own) => JSON.stringify(own)), theirs.map(row)];
    const kept = this.all.filter((span) => !before.includes(row(span)) || now.includes(row(span)));
    const known = [...before, ...kept.map(row)];
    const added = theirs.filter((span) => !known.includes(row(span)));
    this.all = [...kept, ...added].toSorted((a, b) => a.start - b.start);
    this.selected = added[0] ?? null;
    this.#history = []; // an earlier state would drop their rows again
    this.#saved = `[${now.join(",")}]`;
  }

  /**
   * Takes up earlier edits again. What the label file has gained or lost since then counts too.
   * @param {LabelDraft} draft
   */
  restore({ all, saved }) {
    const inFile = this.all;
    this.all = all;
    this.markSaved(saved);
    this.merge(inFile);
    this.#history = [{ all: inFile, rejected: [], selected: null }];
  }

  /** @param {Rows} saved */
  markSaved(saved) {
    this.#saved = JSON.stringify(saved);
  }

  /**
   * Puts spans in the place of others, and selects the first. Throws if one cannot be a span.
   * @param {(Span | null)[]} old
   * @param {Span[]} added
   */
  replace(old, added) {
    const within = (/** @type {number} */ t) =>
      Math.round(1000 * Math.max(this.whole.start, Math.min(this.whole.end, t))) / 1000;
    const placed = added.map((s) => ({ ...s, start: within(s.start), end: within(s.end) }));
    placed.forEach(check);
    this.#remember();
    const gone = new Set(old);
    this.all = [...this.all.filter((s) => !gone.has(s)), ...placed].sort(
      (a, b) => a.start - b.start,
    );
    this.selected = placed[0] ?? null;
  }

  /**
   * Gives the selected span what the user has typed. Throws if that cannot be a span here.
   * @param {Span} typed
   */
  retype(typed) {
    const [span, { start: first, end: last }] = [this.selected, this.whole];
    if (!span) return;
    const outside = (/** @type {number} */ t) => t < first - ROUNDING_S || t > last + ROUNDING_S;
    const changed = [typed.start, typed.end].filter((t) => t !== span.start && t !== span.end);
    if (changed.some(outside)) {
      const [from, to] = [first, last].map((t) => Number(t.toFixed(3)));
      throw new Error(`Type a time within the recording, from ${from} to ${to} s.`);
    }
    this.replace([span], [{ ...span, ...typed }]);
  }

  /**
   * Renames all the spans that have a label, and returns their number. Throws if the name is empty.
   * @param {string} old
   * @param {string} label
   */
  rename(old, label) {
    const renamed = (/** @type {Span} */ span) => (span.label === old ? { ...span, label } : span);
    const [named, place] = [
      this.all.filter((span) => span.label === old),
      this.selected ? this.all.indexOf(this.selected) : -1,
    ];
    named.map(renamed).forEach(check);
    this.#remember();
    [this.all, this.#rejected] = [this.all.map(renamed), this.#rejected.map(renamed)];
    this.selected = this.all[place] ?? null;
    return named.length;
  }

  #remember() {
    this.#history.push({ all: this.all, rejected: this.#rejected, selected: this.selected });
  }

  /** @param {Span[]} found */
  propose(found) {
    const [earlier, selected] = [this.proposed, this.selected];
    const taken = this.all.filter((span) => !span.proposed);
    const fresh = found.filter(
      (span) =>
        !taken.some((other) => coincide(span, other)) &&
        !this.#rejected.some((other) => other.label === span.label && coincide(span, other)),
    );
    if (!fresh.length && !earlier.length) return 0; // which leaves nothing to undo
    this.replace(
      earlier,
      fresh.map((span) => ({ ...span, proposed: true })),
    );
    if (!fresh.length && !selected?.proposed) this.selected = selected;
    return fresh.length;
  }

  /** @param {boolean} accept or else remove the selected span, and go on to the next proposal */
  decide(accept) {
    const span = this.selected;
    if (!span) return;
    this.replace([span], accept ? [{ ...span, proposed: false }] : []);
    if (!accept) this.#rejected = [...this.#rejected, span];
    const left = this.proposed;
    this.selected = left.find((other) => other.start >= span.start) ?? left[0] ?? null;
  }

  acceptAll() {
    this.replace(
      this.proposed,
      this.proposed.map((span) => ({ ...span, proposed: false })),
    );
    this.selected = null;
  }

  /**
   * @param {number} start seconds to move the selected span's start
   * @param {number} end and its end
   */
  nudge(start, end) {
    const span = this.selected;
    if (span) this.replace([span], [{ ...span, start: span.start + start, end: span.end + end }]);
  }

  /**
   * @param {1 | -1} way
   * @param {number} t where to begin, if nothing is selected
   */
  step(way, t) {
    const after = this.all.filter((span) => span.start < t).length;
    const index = this.selected ? this.all.indexOf(this.selected) + way : after + Math.min(way, 0);
    this.selected = this.all[index] ?? this.selected;
  }

  undo() {
    const before = this.#history.pop();
    if (before) ({ all: this.all, rejected: this.#rejected, selected: this.selected } = before);
  }
}
