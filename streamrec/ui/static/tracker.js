// Finding landmarks with MediaPipe. The server makes joints of them, as it does of a camera's.
// The picture goes in as the camera took it, never mirrored.

import { post } from "./api.js";

const WIDEST_PX = 960; // MediaPipe works on far less
const CUT_S = 10; // the pause that stands for a jump in a video, so that no smoothing crosses it
const LEAST_STEP_S = 0.001; // MediaPipe stops for good if its time does not increase

/** @typedef {Landmarks["track"]} Mode */

export class Tracker {
  /** @type {Solution[]} */
  #solutions = [];
  /** @type {Found} */
  #found = {};
  #picture = document.createElement("canvas");
  /** The last picture's time: in its video, and on the clock for smoothing, which never goes back. */
  #last = { shown: Number.POSITIVE_INFINITY, clock: 0 };

  /** @param {Mode} mode */
  constructor(mode) {
    this.mode = mode;
  }

  /** One at a time, since MediaPipe's loaders share their globals. */
  async load() {
    if (this.mode !== "hands") await this.#add("pose", "Pose", { smoothLandmarks: true });
    if (this.mode !== "body") await this.#add("hands", "Hands", { maxNumHands: 2 });
  }

  close() {
    return Promise.all(this.#solutions.splice(0).map((solution) => solution.close()));
  }

  /**
   * @param {string} name
   * @param {"Pose" | "Hands"} global
   * @param {object} options
   */
  async #add(name, global, options) {
    const useCpuInference = isWebGlEmulated();
    await post(`mediapipe/${name}`);
    const locateFile = (/** @type {string} */ file) => `mediapipe/${name}/${file}`;
    if (!window[global]) {
      await new Promise((onload, onerror) => {
        const script = { src: locateFile(`${name}.js`), onload, onerror };
        document.head.append(Object.assign(document.createElement("script"), script));
      });
    }
    const solution = new /** @type {SolutionClass} */ (window[global])({ locateFile });
    solution.setOptions({ modelComplexity: 1, selfieMode: false, useCpuInference, ...options });
    solution.onResults((found) => Object.assign(this.#found, found));
    await solution.initialize();
    this.#solutions.push(solution);
  }

  /**
   * @param {HTMLVideoElement} video
   * @param {number} shown the picture's own time, in seconds. It goes back when a video loops
   * @returns {Promise<Landmarks>}
   */
  async track(video, shown) {
    const step = shown - this.#last.shown;
    const t = this.#last.clock + (step < 0 ? CUT_S : Math.max(step, LEAST_STEP_S));
    this.#last = { shown, clock: t };
    const image = this.#picture;
    image.width = Math.min(video.videoWidth, WIDEST_PX);
    image.height = (image.width * video.videoHeight) / video.videoWidth;
    image.getContext("2d")?.drawImage(video, 0, 0, image.width, image.height);
    this.#found = {};
    for (const solution of this.#solutions)
      await solution.send({ image }, Math.round(1e6 * t) / 1e3);
    const { poseLandmarks, poseWorldLandmarks, multiHandedness = [] } = this.#found;
    const { multiHandLandmarks = [], multiHandWorldLandmarks = [] } = this.#found;
    return {
      track: this.mode,
      t,
      aspect: image.height / image.width,
      body: poseLandmarks && poseWorldLandmarks ? part(poseLandmarks, poseWorldLandmarks) : null,
      hands: multiHandedness.slice(0, 2).map(({ label }, index) => ({
        label,
        ...part(multiHandLandmarks[index], multiHandWorldLandmarks[index]),
      })),
    };
  }
}

/** Whether WebGL runs without a GPU. MediaPipe's networks are then far quicker in WebAssembly. */
function isWebGlEmulated() {
  const gl = document.createElement("canvas").getContext("webgl2");
  if (!gl) throw new Error("the camera needs WebGL, which is switched off in this browser");
  const info = gl.getExtension("WEBGL_debug_renderer_info");
  const renderer = gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  return /swiftshader|llvmpipe|basic render/i.test(renderer);
}

/**
 * @param {Landmark[]} picture
 * @param {Landmark[]} world
 * @returns {LandmarkGroup}
 */
function part(picture, world) {
  /** @param {...number} values */
  const point = (...values) => /** @type {Point} */ (values.map((v) => Math.round(v * 1e5) / 1e5));
  return {
    picture: picture.map(({ x, y, visibility }) => point(x, y, visibility ?? 1)),
    world: world.map(({ x, y, z }) => point(x, y, z)),
  };
}
