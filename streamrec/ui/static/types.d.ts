// The shapes that the server and MediaPipe hand to the page.

type Point = [number, number, number];

interface Figure {
  kind: "body" | "points" | "sensors" | "channels";
  names: string[];
  bones: [number, number][];
  trailed: number[];
  channels: string[];
  raw: boolean;
}

/** For each trailed point, its primitives as shape, start and end. */
type Trails = [string, number, number][][];

interface Drawn {
  figure: Figure;
  t: number[];
  points: string;
  channels: string;
  trails: Trails;
}

/** Each gesture's progress and confidence. */
type Activity = Record<string, [number, number]>;

interface Stretch {
  start: number;
  end: number;
}

interface Span extends Stretch {
  label: string;
  proposed?: boolean;
}

interface Recognised extends Span {
  level: number;
  stream: string;
  t: number;
  confidence: number;
  held?: boolean;
  repetition?: number;
  side?: string;
  blocked?: string;
  parts?: { label: string; role?: string }[];
  /** The page's own: when a held pose ended, and when a live event arrived. */
  released?: number;
  heard?: number;
  /** The page's own: the user has called it false. */
  refuted?: boolean;
}

interface Status {
  daemon: string;
  data: string;
  sets: Record<string, GestureSet>;
  preparing: boolean;
  revision: number;
  problems: string[];
  actions_file: string;
  actions: { on: string; does: string; problem: string }[];
  wake: string | null;
  journal: string;
  model_hashes: Record<string, string>;
  busy: string[];
  sources: { url: string; connected: boolean; problem: string; frames: number; bad: number }[];
  streams: Record<string, StreamStatus>;
}

interface StreamStatus {
  alive: boolean;
  age: number;
  fps: number;
  problem: string;
  untracked: string[];
  unseen?: Record<string, string>;
  calibrated: boolean;
  source: string;
  set: string | null;
  armed: number | null;
}

/** One table of an actions file. */
interface ActionFields {
  on: string;
  keys?: string | string[];
  mqtt?: string;
  url?: string;
  midi?: string;
  method?: string;
  body?: string | object;
  port?: string;
  hold?: boolean;
  stream?: string;
  cooldown?: number;
  always?: boolean;
  level?: number;
  retain?: boolean;
}

interface ActionsFile {
  path: string;
  version: string;
  /** One that only the file may show has no fields. */
  actions: { on: string; does: string; fields: ActionFields | null }[];
  wake: { on: string; seconds: number } | null;
}

interface GestureSet {
  source: string;
  labels: string[];
}

interface SetSummary {
  name: string;
  source: string;
  gestures: string[];
}

interface Prompt {
  label: string;
  seconds: number;
  advice: string;
}

interface Mistake extends Span {
  text: string;
}

interface Score {
  text: string;
  mistakes: Mistake[];
  warnings: Record<string, string>;
}

interface Light {
  state: "good" | "poor" | "dead";
  name: string;
  detail: string;
}

interface Gesture {
  label: string;
  examples: number;
  learnt: boolean;
  kind: string | null;
  stated: boolean;
  mirror: boolean;
  on: boolean;
  sensitivity: number;
  understood: string;
  warnings: string[];
}

interface Example {
  id: string;
  labels: string[];
  seconds: number;
  file?: string;
  start?: number;
  reason?: string;
  change?: number;
}

/** The daemon's reply to a take. */
interface Kept {
  examples: string[];
  change: number;
  set: string;
  odd?: string[];
  broken?: boolean;
  untrained?: string;
}

/** Which fields it has depends on its kind. */
interface JournalEntry extends Recognised {
  time: number;
  kind: string;
  run: string;
  topic: string;
  seq: number;
  model: string;
  frames?: string;
  false?: boolean;
  does: string;
  problem: string;
  problems: string[];
  alive: boolean;
  command: string;
}

interface Change {
  change: number;
  when: number;
  summary: string;
  undone: boolean;
}

interface Invitation {
  url: string;
  code: string;
  address: string;
  addresses: string[];
}

interface Hello {
  daemons: string[];
  own: boolean;
  devices: string[];
  stream: string | null;
  recording: string | null;
  phone: Invitation | null;
}

interface Overview {
  id: string;
  name: string;
  path: string;
  uploaded: boolean;
  first: number;
  last: number;
  frames: number;
  effort: string;
  effort_s: number;
  spans: Span[];
}

interface Explanation extends Stretch {
  label: string | null;
  confidence: number;
  announced: boolean;
  text: string;
  instead: string | null;
  /** What was explained. `start` and `end` bound what came nearest to the gesture. */
  stretch: Stretch;
  labels: string[];
  performance: Drawn;
  example: Drawn | null;
}

/** What the stage, the timeline and the lists show: a live stream or a recording. */
interface Feed {
  name: string;
  t: number;
  motion: import("./motion.js").Motion | null;
  activity: Activity;
  events: Recognised[];
  effort: { t: ArrayLike<number>; values: ArrayLike<number>; top: number };
  /** Seconds since an event, or a negative number if it is still to come. */
  age(event: Recognised): number;
  /** Why there is nothing to see, if that is so. */
  absence(): string;
}

interface Landmark {
  x: number;
  y: number;
  z: number;
  visibility?: number;
}

interface Found {
  poseLandmarks?: Landmark[];
  poseWorldLandmarks?: Landmark[];
  multiHandLandmarks?: Landmark[][];
  multiHandWorldLandmarks?: Landmark[][];
  multiHandedness?: { label: "Left" | "Right" }[];
}

interface Solution {
  setOptions(options: object): void;
  onResults(listener: (found: Found) => void): void;
  initialize(): Promise<void>;
  send(input: { image: HTMLCanvasElement }): Promise<void>;
  close(): Promise<void>;
}

type SolutionClass = new (config: { locateFile(file: string): string }) => Solution;

interface Window {
  Pose?: SolutionClass;
  Hands?: SolutionClass;
}
