// Which gesture set the Teach and Compose tabs show. Each kind of source has its own.

import { $, h, update } from "./dom.js";

export class Sets {
  /** @type {SetSummary[]} */
  #listed = [];

  /** @param {import("./live.js").Live} live */
  constructor(live) {
    this.live = live;
    $("set").onchange = () => live.view($("set", "select").value);
    $("separate").onchange = () => {
      live.separate = $("separate", "input").checked;
    };
  }

  /** Asks which sets there are, and which one the source that is shown would teach. */
  async refresh() {
    const { live } = this;
    const [name, before] = [live.name, live.stream];
    const { sets, set } = await live.command("sets", { stream: before ? name : null });
    this.#listed = sets;
    if (before && name === live.name && before.source === live.stream?.source) live.belongsIn(set);
  }

  /** Brings the chooser up to date. */
  show() {
    const { set, stream, sets } = this.live;
    const kinds = new Map(this.#listed.map(({ name, source }) => [name, source]));
    for (const [name, { source }] of sets) kinds.set(name, source);
    const own = this.live.ownSet;
    if (stream && own && !kinds.get(own)) kinds.set(own, stream.source);
    const options = [...kinds].filter(([, source]) => source);
    $("set-choice").hidden = options.length < 2;
    update($("set"), [options, set, own], () =>
      options.map(([value, source]) => {
        const number = value.match(/-(\d+)$/)?.[1];
        const text = `${source}${number ? ` ${number}` : ""}${value === own ? " (in use)" : ""}`;
        return h("option", { value, selected: value === set }, text);
      }),
    );
    const offer = this.#separateOffer();
    $("separate-choice").hidden = !offer;
    update($("separate-text"), offer, () => [offer]);
    if (!offer) this.live.separate = false;
    $("separate", "input").checked = this.live.separate;
  }

  /** If the source has more or fewer parts than its gestures were taught with, what that means. */
  #separateOffer() {
    const { stream, sets } = this.live;
    if (!stream?.alive) return "";
    const taught = stream.set ? sets.get(stream.set)?.source : "";
    if (taught && taught !== stream.source) {
      return `These gestures use only the ${taught}. Start separate ones for the ${stream.source}.`;
    }
    const hasLookalike = [...sets.values()].some(({ source }) => source === stream.source);
    return !stream.set && hasLookalike
      ? `This ${stream.source} lacks parts of the one that taught before. Start separate gestures.`
      : "";
  }
}
