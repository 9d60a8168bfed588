// Building the page. Text only ever enters it as text nodes, so no label can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} name
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function h(name, properties = {}, ...children) {
  const element = document.createElement(name);
  Object.assign(element, properties);
  return fill(element, ...children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const present = children.filter((child) => child !== false && child != null && child !== "");
  element.replaceChildren(.../** @type {(Node | string)[]} */ (present));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} [K="div"]
 * @param {string} id
 * @param {K} [_name] says only what type it has
 */
export function $(id, _name) {
  return /** @type {HTMLElementTagNameMap[K]} */ (document.getElementById(id));
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Rebuilds an element only if what it shows has changed, which keeps clicks and focus.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child[]} build
 */
export function update(element, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(element) !== key) fill(element, ...build());
  shown.set(element, key);
}

/**
 * @param {string} text
 * @param {() => unknown} action
 */
export function button(text, action, className = "") {
  return h("button", { type: "button", className, onclick: () => attempt(action) }, text);
}

/** @param {() => unknown} replay */
export function replayButton(replay) {
  return Object.assign(button("▶", replay, "tiny play"), { ariaLabel: "Replay" });
}

/**
 * Runs what the user asked for, and shows why if it fails.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    say(reason(error), "bad");
  }
}

/** @param {unknown} error */
export function reason(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()); // but not a path
}

let fading = 0;

/**
 * Shows a toast at the foot of the panel. An error stays until it is dismissed or replaced.
 * @param {string} text
 * @param {"good" | "bad" | "busy"} kind
 * @param {...Child} actions
 */
export function say(text, kind = "good", ...actions) {
  const toast = $("toast");
  const close = button("×", () => say(""), "quiet");
  close.ariaLabel = "Dismiss";
  fill(toast, h("span", {}, text), ...actions, close);
  toast.className = kind;
  toast.hidden = !text;
  clearTimeout(fading);
  const shownMs = actions.some(Boolean) ? 60_000 : 8000; // long enough to try a gesture, then undo
  if (text && kind === "good") fading = setTimeout(() => say(""), shownMs);
}

/**
 * Whether a key press is meant for a field, and is no shortcut.
 * @param {KeyboardEvent} event
 */
export function isTyping({ target }) {
  return target instanceof Element && target.matches("input, textarea, select");
}

/**
 * A cleared context whose units are CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [wide, high] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== wide || canvas.height !== high) [canvas.width, canvas.height] = [wide, high];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = "12px system-ui, sans-serif";
  pen.textAlign = "left";
  return { pen, width, height };
}

/** @param {number} seconds */
export function pause(seconds) {
  return new Promise((done) => setTimeout(done, 1000 * seconds));
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
