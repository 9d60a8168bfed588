// The picture of a camera that a daemon tracks. The tab only looks on, and can be closed.

import { call } from "./api.js";
import { $, h, pause } from "./dom.js";
import { drawLandmarks } from "./overlay.js";

const PERIOD_S = 0.07;
const RETRY_S = 0.5;

/** It is on the page for as long as the camera gives pictures, until it is stopped. */
export class Preview {
  #image = h("img", { alt: "What the camera sees" });
  #canvas = h("canvas");
  element = h("div", { className: "picture" }, this.#image, this.#canvas);
  #stopped = false;

  /** @param {string} url of the daemon's source */
  constructor(url) {
    this.url = url;
    Object.assign(this.#image.style, { display: "block", width: "100%" });
    this.#run();
  }

  stop() {
    this.#stopped = true;
  }

  async #run() {
    while (!this.#stopped) {
      const shown = !document.hidden && (await this.#show().catch(() => false));
      if (!shown) this.element.remove();
      await pause(shown ? PERIOD_S : RETRY_S);
    }
    this.element.remove();
  }

  async #show() {
    /** @type {{preview: {jpeg: string, landmarks: Landmarks, mirrored: boolean} | null}} */
    const { preview } = await call("preview", { url: this.url });
    if (!preview) return false;
    this.#image.src = `data:image/jpeg;base64,${preview.jpeg}`;
    this.#image.classList.toggle("mirrored", preview.mirrored);
    await this.#image.decode();
    if (!this.element.isConnected) $("pictures").append(this.element);
    drawLandmarks(this.#canvas, preview.landmarks, preview.mirrored);
    return true;
  }
}
