// The labels of one recording while they are edited, with proposals among them. No DOM.

/** @type {(a: Stretch, b: Stretch) => boolean} by over half of the shorter */
const coincide = (a, b) =>
  Math.min(a.end, b.end) - Math.max(a.start, b.start) >
  Math.min(a.end - a.start, b.end - b.start) / 2;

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

  /** @returns {[number, number, string][]} as the server takes them */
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

  /** @returns {Spans["accepted"]} what the label file had when it was last read or saved */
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

  /** @param {Spans["accepted"]} saved */
  markSaved(saved) {
    this.#saved = JSON.stringify(saved);
  }

  /**
   * Puts spans in the place of others, and selects the first.
   * @param {(Span | null)[]} old
   * @param {Span[]} added
   */
  replace(old, added) {
    const within = (/** @type {number} */ t) =>
      Math.round(1000 * Math.max(this.whole.start, Math.min(this.whole.end, t))) / 1000;
    const placed = added.map((s) => ({ ...s, start: within(s.start), end: within(s.end) }));
    if (placed.some((span) => !(span.end > span.start && span.label))) return;
    this.#history.push({ all: this.all, rejected: this.#rejected, selected: this.selected });
    const gone = new Set(old);
    this.all = [...this.all.filter((s) => !gone.has(s)), ...placed].sort(
      (a, b) => a.start - b.start,
    );
    this.selected = placed[0] ?? null;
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
