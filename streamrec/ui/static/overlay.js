// Drawing landmarks on top of the picture that they were found in.

import { surface } from "./dom.js";

const COLOURS = { L: "#ffb02e", R: "#56b4e9" };
// By MediaPipe's numbers. A body's right landmark follows its left one.
const LEFT_SIDE = [15, 13, 11, 23, 25, 27, 31];
const ACROSS = [11, 23];
const FINGERS = [1, 5, 9, 13, 17].map((base) => [0, base, base + 1, base + 2, base + 3]);

/** @param {Point} mark which MediaPipe also guesses where it cannot see */
function isSeen([x, y, visibility]) {
  return Math.min(x, y) >= 0 && Math.max(x, y) <= 1 && visibility >= 0.5;
}

/** @param {Landmarks} landmarks */
export function showsHand({ body, hands }) {
  const wrists = body ? body.picture.slice(15, 17) : hands.map(({ picture }) => picture[0]);
  return wrists.some(isSeen);
}

/**
 * @param {HTMLCanvasElement} canvas which covers the picture
 * @param {Landmarks} landmarks
 * @param {boolean} mirrored whether the picture is shown as in a mirror
 */
export function drawLandmarks(canvas, { body, hands }, mirrored) {
  const { pen, width, height } = surface(canvas);
  /** @param {Point} mark */
  const at = (mark) =>
    isSeen(mark) && { x: width * (mirrored ? 1 - mark[0] : mark[0]), y: height * mark[1] };
  /**
   * @param {LandmarkGroup} part
   * @param {number[][]} chains
   * @param {"L" | "R" | null} side is written beside the first landmark
   */
  const link = ({ picture }, chains, side) => {
    pen.strokeStyle = pen.fillStyle = side ? COLOURS[side] : "#fff";
    pen.beginPath();
    for (const points of chains.map((chain) => chain.map((index) => at(picture[index])))) {
      points.forEach((point, i) => {
        if (point) pen[points[i - 1] ? "lineTo" : "moveTo"](point.x, point.y);
      });
    }
    pen.stroke();
    const first = at(picture[chains[0][0]]);
    if (side && first) pen.fillText(side, first.x + 6, first.y + 16);
  };
  pen.lineWidth = 2;
  pen.font = "bold 15px system-ui, sans-serif";
  if (body) {
    for (const left of ACROSS) link(body, [[left, left + 1]], null);
    for (const point of body.picture.map(at))
      if (point) pen.fillRect(point.x - 1, point.y - 1, 2, 2);
    link(body, [LEFT_SIDE], "L");
    link(body, [LEFT_SIDE.map((index) => index + 1)], "R");
  }
  // MediaPipe names hands as if the picture were mirrored. On a body, the arm shows the side.
  for (const hand of hands) link(hand, FINGERS, body ? null : hand.label === "Left" ? "R" : "L");
}
