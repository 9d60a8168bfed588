interface Solution {
  /** `at` is in milliseconds, and must increase. Hands takes none, as it does no smoothing. */
  send(input: { image: HTMLCanvasElement }, at: number): Promise<void>;
}

/** What is found in one picture. `streamrec/camera/landmarks.py` describes it. */
interface Landmarks {
  track: "body" | "hands" | "both";
  t: number;
  aspect: number;
  body: Part | null;
  hands: (Part & { label: "Left" | "Right" })[];
}

interface Part {
  picture: Point[];
  world: Point[];
}
