// A camera or a video as a source of frames, and its picture with the landmarks on top.
// The picture stays in the browser: only landmarks are sent.

import { post } from "./api.js";
import { h, pause } from "./dom.js";
import { drawLandmarks } from "./overlay.js";
import { Tracker } from "./tracker.js";

/** @typedef {import("./tracker.js").Mode} Mode */

const VIDEO_FPS = 25;
const SLOW_S = 0.4;
const STALLED_MS = 250;
// The longest wait for a picture after a seek: at first, and in a browser that has let one time out.
const [PRESENT_MS, SHORT_PRESENT_MS] = [3000, 50];
/** @type {Record<string, string>} */
const CAMERA_TROUBLE = {
  NotAllowedError: "the camera is blocked. Allow it beside the address bar, and try again",
  NotFoundError: "no camera was found",
  NotReadableError: "the camera is in use by another program",
};

export class Picture {
  video = h("video", { muted: true, playsInline: true, preload: "auto" });
  #presentMs = PRESENT_MS;
  #canvas = h("canvas");
  element = h("div", { className: "picture" }, this.video, this.#canvas);

  /** @param {boolean} mirrored as people expect of their own face */
  constructor(mirrored) {
    this.mirrored = mirrored;
    this.video.classList.toggle("mirrored", mirrored);
  }

  /** @param {File} file */
  open(file) {
    return new Promise((loaded, failed) => {
      this.video.onloadeddata = () => (this.video.videoWidth ? loaded(null) : refuse());
      const refuse = () => failed(new Error(`this browser cannot play ${file.name} as a video`));
      this.video.onerror = refuse;
      this.video.src = URL.createObjectURL(file);
    });
  }

  /**
   * Goes to a time in a video file, and resolves once that picture can be drawn.
   * `seeked` alone is too early: on a busy computer, the video is then still blank or unchanged.
   * @param {number} t seconds
   */
  async seek(t) {
    const { video } = this;
    const presented = new Promise((done) => video.requestVideoFrameCallback(() => done(true)));
    await new Promise((onseeked, failed) => {
      video.onerror = () => failed(new Error("the video is damaged"));
      Object.assign(video, { onseeked, currentTime: t });
    });
    if (document.hidden) return; // a tab in the background is told of no pictures
    const isPresented = await Promise.race([presented, pause(this.#presentMs / 1000)]);
    if (!isPresented) this.#presentMs = SHORT_PRESENT_MS;
  }

  close() {
    const { srcObject, src } = this.video;
    if (srcObject instanceof MediaStream) for (const track of srcObject.getTracks()) track.stop();
    this.video.pause();
    URL.revokeObjectURL(src);
    this.element.remove();
  }

  /** @param {Landmarks} landmarks */
  draw(landmarks) {
    drawLandmarks(this.#canvas, landmarks, this.mirrored);
  }
}

/** Tracks a camera, or a video in a loop, until it is stopped. */
export class Camera {
  /** Whether the last frame took too long for any gesture to be seen. */
  slow = false;
  #stopped = false;

  /**
   * @param {Mode} mode
   * @param {File | null} file
   * @param {"user" | "environment"} facing
   */
  constructor(mode, file, facing = "user") {
    this.tracker = new Tracker(mode);
    this.file = file;
    this.facing = facing;
    this.picture = new Picture(!file && facing === "user");
  }

  stop() {
    this.#stopped = true;
    this.picture.close();
  }

  /**
   * Ends when it is stopped, and throws if the camera cannot be had or is lost.
   * @param {(frame: {seq: number, t: number, page_landmarks: Landmarks}) => void} send
   */
  async run(send) {
    const { picture, tracker } = this;
    const ticks = new Worker("tick.js");
    try {
      await this.#open();
      await tracker.load();
      for (let seq = 0; !this.#stopped; seq++) {
        await nextFrame(picture.video, ticks);
        if (this.#stopped) break;
        const source = picture.video.srcObject;
        if (source instanceof MediaStream && !source.active) throw new Error("the camera was lost");
        const t = (performance.timeOrigin + performance.now()) / 1000;
        const landmarks = await tracker.track(
          picture.video,
          this.file ? picture.video.currentTime : t,
        );
        send({ seq, t, page_landmarks: landmarks });
        picture.draw(landmarks);
        this.slow = (performance.timeOrigin + performance.now()) / 1000 - t > SLOW_S;
        if (this.slow) await pause(SLOW_S); // such frames are of no use, and the page must answer
      }
    } finally {
      ticks.terminate();
      this.stop();
      await tracker.close();
    }
  }

  async #open() {
    const { video } = this.picture;
    if (this.file) await this.picture.open(this.file);
    else {
      const wanted = { facingMode: this.facing, width: 640, height: 480, frameRate: 30 };
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted }).catch((e) => {
        throw new Error(CAMERA_TROUBLE[e.name] ?? `the camera did not start: ${e.message}`);
      });
    }
    video.loop = true;
    if (!this.#stopped) await video.play();
  }
}

/**
 * A video as a recording in CSV. It is stepped through, so a slow computer loses no frame.
 * @param {Picture} picture
 * @param {Mode} mode
 * @param {(share: number) => boolean} goOn is told the progress
 */
export async function trackVideo(picture, mode, goOn) {
  const [tracker, { video }] = [new Tracker(mode), picture];
  // A browser's own recordings state no duration until their end has been seen.
  if (!Number.isFinite(video.duration)) await picture.seek(1e9);
  /** @type {Landmarks[]} */
  const frames = [];
  try {
    await tracker.load();
    for (let t = 0; t < video.duration && goOn(t / video.duration); t = frames.length / VIDEO_FPS) {
      await picture.seek(t + 0.001);
      frames.push({ ...(await tracker.track(video, t)), t });
      picture.draw(frames[frames.length - 1]);
    }
  } finally {
    await tracker.close();
  }
  /** @type {{csv: string}} */
  const { csv } = await post("joints", frames);
  return {
    csv: [csv],
    /** @param {number} t the moment to show */
    show(t) {
      const index = Math.min(Math.round(t * VIDEO_FPS), frames.length - 1);
      const at = index / VIDEO_FPS + 0.001;
      if (video.seeking || Math.abs(video.currentTime - at) < 0.01) return;
      video.onseeked = () => picture.draw(frames[index]);
      video.currentTime = at;
    },
  };
}

/**
 * A tab in the background is told of no frames, but should go on tracking.
 * @param {HTMLVideoElement} video
 * @param {Worker} ticks
 */
function nextFrame(video, ticks) {
  const asked = performance.now();
  return new Promise((ready) => {
    const request = video.requestVideoFrameCallback(ready);
    ticks.onmessage = () => {
      if (!document.hidden && performance.now() - asked < STALLED_MS) return;
      video.cancelVideoFrameCallback(request);
      ready(null);
    };
  });
}
