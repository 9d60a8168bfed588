// The strip under the stage: how much moved, the labels, and the events, on the feed's own clock.

import { clamp, surface } from "./dom.js";
import { countUpTo } from "./motion.js";

const AXIS_PX = 18;
const LANE_PX = 22;
const MAP_PX = 12; // the whole recording in small, for moving about
const EDGE_PX = 6;
const GRIP_PX = 20; // the top of an edge, by which it is dragged; lower down, a drag marks a new span
const SHORTEST_VIEW_S = 0.5;

/**
 * @typedef {object} Listener
 * @property {(t: number, event?: Recognised, span?: Span) => void} pick a click, and what it hit
 * @property {(stretch: Stretch) => void} mark a drag
 * @property {(span: Span, stretch: Stretch) => void} [resize] a drag on an edge's grip
 */

export class Timeline {
  /** @type {Stretch} */
  view = { start: 0, end: 1 };
  /** @type {Stretch | null} of a recording; a live feed cannot be zoomed */
  whole = null;
  /** @type {Span[]} */
  spans = [];
  /** @type {Stretch | null} */
  selected = null;
  /** @type {Listener | null} */
  listener = null;
  /** @type {{x: number, anchor: number, at: number, span?: Span, moved: boolean} | null} */
  drag = null;
  /** @type {Feed | null} */
  #feed = null;
  /** @type {unknown[]} */
  #drawn = [];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = (event) => this.#release(event);
    canvas.onpointercancel = () => {
      this.drag = null;
    };
    canvas.onwheel = (event) => {
      if (!this.whole) return;
      event.preventDefault();
      const [sideways, length] = [event.shiftKey ? event.deltaY : event.deltaX, this.#length];
      if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.show(this.view.start + (length * sideways) / canvas.clientWidth, length);
      } else this.zoom(Math.exp(event.deltaY / 400), this.#time(event.offsetX));
    };
  }

  get #length() {
    return this.view.end - this.view.start;
  }

  /**
   * @param {number} start
   * @param {number} length
   */
  show(start, length) {
    const { start: first, end: last } = this.whole ?? { start, end: start + length };
    const fitting = Math.max(SHORTEST_VIEW_S, Math.min(length, last - first));
    const from = clamp(start, first, last - fitting);
    this.view = { start: from, end: from + fitting };
  }

  /**
   * @param {number} factor above 1 shows more
   * @param {number} around the time that stays in place
   */
  zoom(factor, around) {
    const length = Math.max(SHORTEST_VIEW_S, this.#length * factor);
    this.show(around - ((around - this.view.start) * length) / this.#length, length);
  }

  /** @param {Stretch} stretch to bring into view, if it is not */
  reveal({ start, end }) {
    if (start >= this.view.start && end <= this.view.end) return;
    this.show(start - this.#length / 5, this.#length);
  }

  /** @param {number} x */
  #time(x) {
    const t = this.view.start + (this.#length * x) / this.canvas.clientWidth;
    return this.whole ? clamp(t, this.whole.start, this.whole.end) : t;
  }

  /** @param {number} t */
  #x(t) {
    return (this.canvas.clientWidth * (t - this.view.start)) / this.#length;
  }

  get #eventsTop() {
    return this.canvas.clientHeight - LANE_PX - (this.whole ? MAP_PX + 2 : 2);
  }

  /** @param {Span} span */
  #hasGrips({ start, end }) {
    return this.#x(end) - this.#x(start) > 3 * EDGE_PX;
  }

  /**
   * The span whose grip is at a point, and its other edge. Where two meet, each has its own side.
   * @param {number} x
   * @param {number} y
   */
  #gripAt(x, y) {
    if (y < AXIS_PX - 4 || y > AXIS_PX + GRIP_PX) return undefined;
    const near = (/** @type {number} */ t) => Math.abs(this.#x(t) - x) <= EDGE_PX;
    const close = this.spans.filter((s) => this.#hasGrips(s) && (near(s.start) || near(s.end)));
    const span = close.find((s) => this.#x(s.start) <= x && x <= this.#x(s.end)) ?? close.at(0);
    return span && { span, anchor: near(span.start) ? span.end : span.start };
  }

  /**
   * A new stretch, less the few pixels by which it overlaps a labelled neighbour.
   * @param {Stretch} stretch
   */
  #trimmed({ start, end }) {
    const slack = Math.min((this.#length * EDGE_PX) / this.canvas.clientWidth, (end - start) / 4);
    const labelled = this.spans.filter((span) => !span.proposed);
    return {
      start: labelled.find((s) => start < s.end && s.end < start + slack)?.end ?? start,
      end: labelled.find((s) => end - slack < s.start && s.start < end)?.start ?? end,
    };
  }

  /** @param {PointerEvent} event */
  #press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    const [x, at] = [event.offsetX, this.#time(event.offsetX)];
    const onMap = this.whole && event.offsetY > this.canvas.clientHeight - MAP_PX;
    this.drag = onMap
      ? null
      : { x, anchor: at, at, moved: false, ...this.#gripAt(x, event.offsetY) };
    this.#move(event);
  }

  /** @param {PointerEvent} event */
  #move({ offsetX: x, offsetY: y, pointerId }) {
    this.canvas.style.cursor = this.#gripAt(x, y) ? "ew-resize" : "";
    if (this.drag) {
      this.drag.at = this.#time(x);
      this.drag.moved ||= Math.abs(x - this.drag.x) > 4;
    } else if (this.whole && this.canvas.hasPointerCapture(pointerId)) {
      const { start, end } = this.whole;
      const middle = start + ((end - start) * x) / this.canvas.clientWidth;
      this.show(middle - this.#length / 2, this.#length);
    }
  }

  /** @param {PointerEvent} event */
  #release({ offsetY: y }) {
    const drag = this.drag;
    this.drag = null;
    if (!drag) return;
    const { anchor, at, span } = drag;
    const stretch = { start: Math.min(anchor, at), end: Math.max(anchor, at) };
    const under = (/** @type {Stretch} */ s) => s.start <= at && at <= s.end;
    if (!drag.moved) {
      const events = y >= this.#eventsTop || !this.whole ? (this.#feed?.events ?? []) : [];
      const hit = events.find((event) => event.level === 1 && under(event));
      this.listener?.pick(at, hit, this.spans.find(under));
    } else if (stretch.end > stretch.start) {
      if (span) this.listener?.resize?.(span, stretch);
      else this.listener?.mark(this.#trimmed(stretch));
    }
  }

  /**
   * Those in view, without the ones that would only cover their neighbour's pixels again.
   * @template {Span & {held?: boolean}} S
   * @param {S[]} spans
   */
  #distinct(spans) {
    const [width, seen] = [this.canvas.clientWidth, new Set()];
    const [scale, { start }] = [width / this.#length, this.view];
    return spans.filter((span) => {
      const [left, right] = [(span.start - start) * scale, (span.end - start) * scale];
      if (left > width || (right < 0 && !span.held)) return false;
      const place = `${left >> 1} ${span.proposed}`;
      return right - left > 2 || span.held || (!seen.has(place) && seen.add(place));
    });
  }

  /** @param {Feed} feed */
  draw(feed) {
    const { view, canvas, selected, drag } = this;
    const key = JSON.stringify([view, feed.t, canvas.clientWidth, selected, drag]);
    const shown = [feed, this.spans, feed.events, key];
    if (shown.every((part, index) => part === this.#drawn[index])) return;
    [this.#feed, this.#drawn] = [feed, shown];
    const spans = this.#distinct(this.spans);
    const events = this.#distinct(feed.events.filter(({ level }) => level === 1));

    const { pen, width, height } = surface(canvas);
    const floor = this.#eventsTop - 2;
    if (this.whole || feed.motion) this.#drawAxis(pen, width, floor);
    pen.fillStyle = "#48516e";
    const { t, values, top } = feed.effort;
    for (let x = 0; x < width; x++) {
      const [from, to] = [x, x + 1].map((at) => view.start + (this.#length * at) / width);
      const [first, last] = [countUpTo(t, from) - 1, countUpTo(t, to)];
      let most = first >= 0 && from - t[first] < 1 ? values[first] : 0;
      for (let i = first + 1; i < last; i++) most = Math.max(most, values[i]);
      const high = (floor - AXIS_PX - 4) * Math.min(1, most / top || 0);
      pen.fillRect(x, floor - high, 1, high);
    }
    for (const span of spans) {
      const colour = span.proposed ? "#ffb02e" : "#8c9eff";
      this.#drawBar(pen, span, AXIS_PX, floor - AXIS_PX, `${colour}40`, "#fff", colour);
      if (!this.#hasGrips(span)) continue;
      pen.fillStyle = colour;
      for (const x of [this.#x(span.start), this.#x(span.end) - 4])
        pen.fillRect(x, AXIS_PX, 4, GRIP_PX);
    }
    for (const event of events) {
      const end = event.held ? (event.released ?? Math.max(feed.t, event.end)) : event.end;
      this.#drawBar(
        pen,
        { ...event, end },
        floor + 3,
        LANE_PX - 3,
        "#2ecc95",
        "#08130f",
        "#14161c",
      );
    }
    const dragged = drag?.moved && { start: drag.anchor, end: drag.at };
    const outlined = dragged || selected;
    pen.strokeStyle = pen.fillStyle = "#fff";
    pen.lineWidth = 2;
    if (outlined) {
      const [left, right] = [this.#x(outlined.start), this.#x(outlined.end)];
      pen.strokeRect(left, AXIS_PX, right - left, floor - AXIS_PX);
    }
    if (!this.whole) return;
    pen.fillRect(this.#x(feed.t) - 0.5, AXIS_PX - 4, 1.5, height - MAP_PX - AXIS_PX + 4);
    const scale = width / (this.whole.end - this.whole.start);
    pen.fillStyle = "#20242e";
    pen.fillRect(0, height - MAP_PX + 3, width, MAP_PX - 5);
    pen.fillStyle = "#6c7694";
    const left = Math.min((view.start - this.whole.start) * scale, width - 8);
    pen.fillRect(left, height - MAP_PX + 3, Math.max(8, this.#length * scale), MAP_PX - 5);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} width
   * @param {number} floor
   */
  #drawAxis(pen, width, floor) {
    const { start, end } = this.view;
    const room = pen.measureText(this.whole ? `${end.toFixed(2)} s` : "00 s ago").width + 24;
    const least = (this.#length * room) / width;
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((times) => times * decade >= least) ?? 10);
    const origin = this.whole ? 0 : end;
    for (let tick = Math.ceil((start - origin) / step); tick * step <= end - origin; tick++) {
      const [at, x] = [Number((tick * step).toFixed(3)), this.#x(origin + tick * step)];
      pen.fillStyle = "#262b38";
      pen.fillRect(x, 2, 1, floor - 2);
      pen.fillStyle = "#8b93a7";
      pen.fillText(this.whole ? `${at} s` : `${-at} s ago`, x + 4, 13);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Span} span
   * @param {number} top
   * @param {number} high
   * @param {string} colour
   * @param {string} ink
   * @param {string} edge
   */
  #drawBar(pen, span, top, high, colour, ink, edge) {
    const left = this.#x(span.start);
    const wide = Math.max(2, this.#x(span.end) - left);
    pen.fillStyle = wide < 5 && high > LANE_PX ? edge : colour;
    pen.fillRect(left, top, wide, high);
    if (wide < 5) return;
    pen.save();
    pen.beginPath();
    pen.rect(left, top, wide, high);
    pen.setLineDash(span.proposed ? [4, 3] : []);
    pen.strokeStyle = edge;
    pen.lineWidth = 1;
    pen.stroke();
    pen.clip();
    pen.fillStyle = ink;
    if (wide > 20) pen.fillText(span.label, Math.max(left, 0) + 7, top + 14);
    pen.restore();
  }
}
