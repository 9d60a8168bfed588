interface Solution {
  /** `at` is in milliseconds, and must increase. Hands takes none, as it does no smoothing. */
  send(input: { image: HTMLCanvasElement }, at: number): Promise<void>;
}

/** What is found in one picture. `streamrec/camera/landmarks.py` describes it. */
interface Landmarks {
  track: "body" | "hands" | "both";
  t: number;
  aspect: number;
  body: LandmarkGroup | null;
  hands: (LandmarkGroup & { label: "Left" | "Right" })[];
}

interface LandmarkGroup {
  picture: Point[];
  world: Point[];
}
