interface Solution {
  /** `at` is in milliseconds, and must increase. Hands takes none, as it does no smoothing. */
  send(input: { image: HTMLCanvasElement }, at: number): Promise<void>;
}
