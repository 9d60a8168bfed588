// The dialogue in which one action is made or changed.

import { button, fill, h, reason } from "./dom.js";

/** For each kind of action: its name, the title of its main field, and an example of that. */
const KINDS = {
  keys: ["Press keys", "Keys", "right, or ctrl+page_down"],
  mqtt: ["Publish to MQTT", "Topic", "home/gestures"],
  url: ["Call a URL", "URL", "http://lamp.local/toggle"],
  midi: ["Send MIDI", "Message", "note_on note=60"],
};
/** @typedef {keyof typeof KINDS} Kind */

const MEDIA_KEYS = ["play_pause", "next", "previous", "volume_up", "volume_down", "volume_mute"];
/** @type {Record<string, string>} the browser's names that differ from the file's */
const KEY_NAMES = {
  " ": "space",
  "+": "plus",
  Escape: "esc",
  ContextMenu: "menu",
  MediaTrackNext: "media_next",
  MediaTrackPrevious: "media_previous",
};

/**
 * A key press as an actions file writes it, or "" while only modifiers are down.
 * @param {KeyboardEvent} event
 */
function written({ key, code, ctrlKey, altKey, shiftKey, metaKey }) {
  if (["Control", "Alt", "AltGraph", "Shift", "Meta", "Dead", "Unidentified"].includes(key))
    return "";
  const isChanged = altKey && !/^\w$/.test(key); // a Mac's Option key makes another character
  const plain = (isChanged && code.match(/^(?:Key|Digit)(.)$/)?.[1]) || key;
  const name = (KEY_NAMES[plain] ?? plain)
    .replace(/^Arrow/, "")
    .replace(/^Audio/, "Media")
    .replace(/(?<=[a-z])(?=[A-Z])/g, "_");
  const isSymbol = plain.length === 1 && !/^[\p{L} ]$/u.test(plain); // whose shift is part of it
  const held = { ctrl: ctrlKey, alt: altKey, shift: shiftKey && !isSymbol, cmd: metaKey };
  const modifiers = Object.entries(held).flatMap(([modifier, isDown]) => (isDown ? modifier : []));
  return [...modifiers, name.toLowerCase()].join("+");
}

export class ActionForm {
  #dialog = h("dialog", { id: "action-form" });

  constructor() {
    document.body.append(this.#dialog);
    this.#dialog.onkeydown = (event) => event.stopPropagation(); // no shortcut of the page applies
  }

  /**
   * @param {ActionFields} before
   * @param {(fields: ActionFields) => unknown} save
   * @param {(() => unknown) | null} remove
   */
  open(before, save, remove) {
    const kinds = /** @type {Kind[]} */ (Object.keys(KINDS));
    const first = kinds.find((kind) => before[kind]) ?? "keys";
    const input = (/** @type {unknown} */ value, placeholder = "") =>
      h("input", { value: String(value ?? ""), placeholder, autocomplete: "off" });
    const tick = (/** @type {boolean} */ checked) => h("input", { type: "checkbox", checked });
    const kind = h("select", {}, ...kinds.map((value) => h("option", { value }, KINDS[value][0])));
    const methods = ["POST", "GET", "PUT", "PATCH", "DELETE"].map((name) => h("option", {}, name));
    const { body: given } = before;
    const controls = {
      on: input(before.on, "A gesture, pattern or sentence"),
      main: input([before[first]].flat().join(" then ")),
      method: h("select", {}, ...methods),
      body: input(typeof given === "object" ? JSON.stringify(given) : given, "The event, as JSON"),
      port: input(before.port, "streamrec's own"),
      hold: tick(before.hold ?? true),
      stream: input(before.stream, "Any"),
      cooldown: Object.assign(input(before.cooldown ?? 1), {
        type: "number",
        min: "0",
        step: "any",
      }),
      always: tick(before.always ?? false),
    };
    [kind.value, controls.method.value] = [first, (before.method ?? "POST").toUpperCase()];
    const [details, fault] = [h("div"), h("p", { className: "bad", role: "alert" })];
    const recorder = this.#recorder(controls.main);
    const media = MEDIA_KEYS.map((name) => h("option", { value: `media_${name}` }));
    const showDetails = () => {
      const own = /** @type {Kind} */ (kind.value);
      controls.main.placeholder = KINDS[own][2];
      controls.main.setAttribute("list", own === "keys" ? "media-keys" : "");
      fill(
        details,
        h("label", {}, KINDS[own][1], controls.main),
        own === "keys" && recorder,
        own === "url" && h("label", {}, "Method", controls.method),
        (own === "url" || own === "mqtt") && h("label", {}, "Body", controls.body),
        own === "midi" && h("label", {}, "Port", controls.port),
        (own === "keys" || own === "midi") && h("label", {}, "A pose holds it", controls.hold),
      );
    };
    kind.onchange = () => {
      controls.main.value = "";
      showDetails();
    };
    showDetails();

    /** @returns {ActionFields} */
    const entered = () => {
      const [own, main] = [kind.value, controls.main.value.trim()];
      if (!main) throw new Error(`fill in "${KINDS[/** @type {Kind} */ (own)][1]}"`);
      /** @param {HTMLInputElement | HTMLSelectElement} control */
      const text = (control) => (control.isConnected && control.value.trim()) || undefined;
      const steps = main.split(" then ");
      return {
        on: controls.on.value,
        [own]: own === "keys" && steps.length > 1 ? steps : main,
        method: text(controls.method),
        body: text(controls.body),
        port: text(controls.port),
        hold: controls.hold.isConnected ? controls.hold.checked : undefined,
        stream: text(controls.stream),
        cooldown: controls.cooldown.value ? controls.cooldown.valueAsNumber : undefined,
        always: controls.always.checked,
        level: before.level,
        retain: own === "mqtt" ? before.retain : undefined,
      };
    };
    const buttons = h("fieldset", { className: "row" });
    /** @param {() => unknown} change */
    const finish = async (change) => {
      buttons.disabled = true;
      try {
        await change();
        this.#dialog.close();
      } catch (error) {
        fill(fault, reason(reason(error).replace(/^This action(, on '.*?')?: /, "")));
      }
      buttons.disabled = false;
    };
    fill(
      buttons,
      h("button", { type: "submit", className: "primary" }, "Save"),
      button("Cancel", () => this.#dialog.close()),
      remove && button("Delete", () => finish(remove)),
    );
    const form = h(
      "form",
      {},
      h("label", {}, "On", controls.on),
      h("label", {}, "Do", kind),
      details,
      h("label", {}, "Only stream", controls.stream),
      h("label", { title: "The least time between two runs" }, "Cooldown (s)", controls.cooldown),
      h("label", {}, "Without wake", controls.always),
      h("datalist", { id: "media-keys" }, ...media),
      fault,
      buttons,
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      finish(() => save(entered()));
    };
    fill(this.#dialog, form).showModal();
    (before.on ? controls.main : controls.on).focus();
  }

  /** @param {HTMLInputElement} target that gets the next key which is pressed */
  #recorder(target) {
    const idle = "Record a key";
    const recorder = h("button", { type: "button", className: "tiny" }, idle);
    const stop = () => {
      recorder.onkeydown = null;
      fill(recorder, idle);
    };
    recorder.onblur = stop;
    recorder.onclick = (click) => {
      click.stopPropagation(); // the page would take the focus from a clicked button
      fill(recorder, "Press the keys now…").focus();
      recorder.onkeydown = (event) => {
        event.preventDefault();
        if (!written(event)) return;
        target.value = written(event);
        target.focus();
      };
    };
    return recorder;
  }
}
