// MediaPipe's landmarks as streamrec's joints: metres, Z up, and a performer who faces the camera
// faces +X. The picture goes in as the camera took it, never mirrored.

import { post } from "./api.js";

const SIDES = ["left", "right"];
/** @param {...string} parts */
const paired = (...parts) => parts.flatMap((part) => SIDES.map((side) => `${side}_${part}`));
const BODY = [
  "nose",
  ...SIDES.flatMap((side) => [`${side}_eye_inner`, `${side}_eye`, `${side}_eye_outer`]),
  ...paired("ear"),
  "mouth_left",
  "mouth_right",
  ...paired("shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
  ...paired("hip", "knee", "ankle", "heel", "foot_index"),
];
export const FINGERS = ["thumb", "index", "middle", "ring", "little"];
const KNUCKLES = FINGERS.flatMap((f) => ["1", "2", "3", "tip"].map((k) => `${f}_${k}`));
const MIN_VISIBILITY = 0.5;
const WIDEST_PX = 960; // MediaPipe works on far less
const CUT_S = 10; // the pause that stands for a jump in a video, so that no smoothing crosses it
const LEAST_STEP_S = 0.001; // MediaPipe stops for good if its time does not increase
// The landmarks that place a body or a hand in the picture, and how quickly its size may change.
const TRUNK = { anchors: [11, 12], measured: [0, 7, 8, 11, 12, 23, 24], settle_s: 0.6 };
const PALM = { anchors: [0, 5, 17], measured: [0, 1, 5, 9, 13, 17], settle_s: 0.15 };

/** @typedef {"body" | "hands" | "both"} Mode */
/** @typedef {{position: Point, x: number, y: number} | null} Joint x, y: 0 to 1 in the picture */

export class Tracker {
  /** @type {Solution[]} */
  #solutions = [];
  /** @type {Found} */
  #found = {};
  /** @type {Map<string, {metres: number, t: number}>} what the picture's width spans, at a part */
  #scales = new Map();
  #picture = document.createElement("canvas");
  /** The last picture's time: in its video, and on the clock for smoothing, which never goes back. */
  #last = { shown: Number.POSITIVE_INFINITY, clock: 0 };

  /** @param {Mode} mode */
  constructor(mode) {
    this.mode = mode;
    const hand = mode === "hands" ? ["wrist", ...KNUCKLES] : KNUCKLES;
    const hands = SIDES.flatMap((side) => hand.map((joint) => `${side}_${joint}`));
    this.names = [...(mode === "hands" ? [] : BODY), ...(mode === "body" ? [] : hands)];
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
    if (!document.createElement("canvas").getContext("webgl2")) {
      throw new Error("the camera needs WebGL, which is switched off in this browser");
    }
    await post(`mediapipe/${name}`);
    const locateFile = (/** @type {string} */ file) => `mediapipe/${name}/${file}`;
    if (!window[global]) {
      await new Promise((onload, onerror) => {
        const script = { src: locateFile(`${name}.js`), onload, onerror };
        document.head.append(Object.assign(document.createElement("script"), script));
      });
    }
    const solution = new /** @type {SolutionClass} */ (window[global])({ locateFile });
    solution.setOptions({ modelComplexity: 1, selfieMode: false, ...options });
    solution.onResults((found) => Object.assign(this.#found, found));
    await solution.initialize();
    this.#solutions.push(solution);
  }

  /**
   * @param {HTMLVideoElement} video
   * @param {number} shown the picture's own time, in seconds. It goes back when a video loops
   * @returns {Promise<Joint[]>} in the order of `names`, with null for what is not seen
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
    return this.joints(this.#found, image.height / image.width, t);
  }

  /**
   * @param {Found} found
   * @param {number} aspect the picture's height over its width
   * @param {number} t
   */
  joints(found, aspect, t) {
    /** @type {Map<string, Joint>} */
    const joints = new Map();
    const { poseLandmarks: pose, poseWorldLandmarks: poseWorld } = found;
    if (pose && poseWorld) {
      const placed = this.#place("body", pose, poseWorld, TRUNK, aspect, t);
      for (const [i, name] of BODY.entries()) joints.set(name, seen(pose[i], placed[i]));
    }
    for (const [side, index] of sidesOfHands(found)) {
      const marks = found.multiHandLandmarks?.[index] ?? [];
      const world = found.multiHandWorldLandmarks?.[index] ?? [];
      const placed = this.#place(side, marks, world, PALM, aspect, t);
      const wrist = this.mode === "both" ? joints.get(`${side}_wrist`)?.position : placed[0];
      if (!wrist) continue;
      for (const [i, name] of ["wrist", ...KNUCKLES].entries()) {
        const [x, y, z] = placed[i].map((value, axis) => value - placed[0][axis] + wrist[axis]);
        if (i || this.mode === "hands") joints.set(`${side}_${name}`, seen(marks[i], [x, y, z]));
      }
    }
    return this.names.map((name) => joints.get(name) ?? null);
  }

  /**
   * MediaPipe gives a part's shape in metres, but not where it is. That comes from its place in
   * the picture, and its distance from its size, for a lens as long as the picture is wide.
   * @param {string} part
   * @param {Landmark[]} marks in the picture
   * @param {Landmark[]} world
   * @param {typeof TRUNK} how
   * @param {number} aspect
   * @param {number} t
   * @returns {Point[]}
   */
  #place(part, marks, world, { anchors, measured, settle_s }, aspect, t) {
    const flat = marks.map(({ x, y }) => ({ x: x - 0.5, y: (y - 0.5) * aspect, z: 0 }));
    const visible = measured.filter((i) => anchors.includes(i) || isSeen(marks[i]));
    const now = spread(world, visible) / spread(flat, visible);
    const last = this.#scales.get(part);
    const kept = last && t > last.t ? Math.exp((last.t - t) / settle_s) : 0;
    const metres = now + kept * ((last?.metres ?? 0) - now);
    if (Number.isFinite(metres)) this.#scales.set(part, { metres, t });
    const [own, at] = [mean(world, anchors), mean(flat, anchors)];
    return world.map(({ x, y, z }) => [
      own.z - z - metres,
      x - own.x + at.x * metres,
      own.y - y - at.y * metres,
    ]);
  }
}

/**
 * Which of the hands that were found is the performer's left, and which the right.
 * @param {Found} found
 * @returns {[string, number][]}
 */
function sidesOfHands({ multiHandLandmarks: hands = [], multiHandedness = [], poseLandmarks }) {
  if (poseLandmarks) {
    const far = (/** @type {number} */ hand, /** @type {number} */ side) => {
      const [a, b] = [hands[hand]?.[0], poseLandmarks[BODY.indexOf("left_wrist") + side]];
      return a ? Math.hypot(a.x - b.x, a.y - b.y) : 0;
    };
    const swapped = Number(far(0, 0) + far(1, 1) > far(0, 1) + far(1, 0));
    return hands.slice(0, 2).map((_, hand) => [SIDES[hand ^ swapped], hand]);
  }
  // MediaPipe names hands as if the picture were mirrored.
  const sides = multiHandedness.map(({ label }) => Number(label === "Left"));
  if (sides.length > 1 && sides[0] === sides[1]) {
    sides[0] = Number(hands[0][0].x < hands[1][0].x);
    sides[1] = 1 - sides[0];
  }
  return sides.slice(0, 2).map((side, hand) => [SIDES[side], hand]);
}

/** @param {Landmark} mark which MediaPipe also guesses where it cannot see */
function isSeen({ x, y, visibility }) {
  return Math.min(x, y) >= 0 && Math.max(x, y) <= 1 && (visibility ?? 1) >= MIN_VISIBILITY;
}

/**
 * @param {Landmark} mark
 * @param {Point} position
 * @returns {Joint}
 */
function seen(mark, [x, y, z]) {
  const rounded = (/** @type {number} */ value) => Math.round(value * 1e4) / 1e4;
  const position = /** @type {Point} */ ([x, y, z].map(rounded));
  return isSeen(mark) && Number.isFinite(x + y + z) ? { position, x: mark.x, y: mark.y } : null;
}

/**
 * @param {Landmark[]} marks
 * @param {number[]} chosen
 */
function mean(marks, chosen) {
  const along = (/** @type {"x" | "y" | "z"} */ axis) =>
    chosen.reduce((sum, i) => sum + marks[i][axis], 0) / chosen.length;
  return { x: along("x"), y: along("y"), z: along("z") };
}

/**
 * How large some landmarks are, as the camera sees them.
 * @param {Landmark[]} marks
 * @param {number[]} chosen
 */
function spread(marks, chosen) {
  const { x, y } = mean(marks, chosen);
  return Math.hypot(...chosen.flatMap((i) => [marks[i].x - x, marks[i].y - y]));
}
