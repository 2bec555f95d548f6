import type { Unit } from "./table";

/** What colours a slice. */
export type Category =
  | "step"
  | "operator"
  | "annotation"
  | "runtime"
  | "python"
  | "sampled"
  | "gc"
  | "gil"
  | "data_loading"
  | "compute"
  | "copy"
  | "comm"
  | "sync"
  | "idle"
  | "other";

export interface Track {
  name: string;
  /**
   * In the order of the list. "steps", "path" (the critical path) and "idle" (gaps, labelled by
   * cause and operator) are derived. "python", "samples" (Python's stacks, sampled), "gc", "gil"
   * (waits for it) and "marks" (instants and other events) belong to the thread or stream of the
   * same name.
   */
  kind:
    | "steps"
    | "path"
    | "thread"
    | "python"
    | "samples"
    | "gc"
    | "gil"
    | "stream"
    | "idle"
    | "marks";
  events: number;
  /** Its rows, top down, are the file's lanes first_lane to first_lane + lanes - 1. */
  first_lane: number;
  lanes: number;
}

export interface Counter {
  name: string;
  kind: "allocated" | "reserved" | "queue" | "bandwidth" | "recorded";
  /** For "allocated" and "reserved", as in the memory table. */
  device: string;
  unit: Unit;
  max: number;
}

/** api/tracks?run&file */
export interface Tracks {
  tracks: Track[];
  counters: Counter[];
}

export interface SlicesRequest {
  run: string;
  file: number;
  from: number;
  to: number;
  /** Pixels, at most 8192. */
  width: number;
  /** At most 256 lanes, and indices into `counters`, with commas between. */
  lanes?: string;
  counters?: string;
  /** The "path" track and what is on the path are then the job's, not the file's own. */
  path?: "job";
}

/** Numbers per item in `Slices.lanes[].items`. */
export const ITEM_SIZE = 7;

/** api/slices. Its size grows with pixels, not with events. */
export interface Slices {
  labels: { name: string; category: Category }[];
  /**
   * Each item is: start and length in nanoseconds from `from` (not clipped to the window); an index
   * into `labels`; how many events it stands for; the share of it that they fill, 0 to 100; the id of
   * its event or -1; and 1 if that event is on the critical path. Events narrower than two pixels
   * are merged into one item, whose label and id are those of a typical one. In the "path" track the
   * id is that of the event that the stretch is in.
   */
  lanes: { lane: number; items: number[] }[];
  /** The least and the most in each pixel. Null before the first sample. */
  counters: { counter: number; min: (number | null)[]; max: (number | null)[] }[];
}

export interface EventPlace {
  id: number;
  name: string;
  short_name: string;
  lane: number;
  start_ns: number;
  duration_ns: number;
}

/** Why device work has no launch: it was queued by then, the trace has no calls, or neither. */
export type NoLaunch = "before_recording" | "no_calls" | "unlinked";

/** One rank's part in a collective, send or receive. */
interface MeetingSide {
  /** When its data began to move, and when it had. */
  moved_ns: number;
  done_ns: number;
  wait_ns: number | null;
  is_last: boolean;
}

export interface Meeting extends MeetingSide {
  name: string;
  role: "send" | "recv" | "collective";
  peer_rank: number | null;
  bytes: number | null;
  others: (MeetingSide & { file: number; id: number; start_ns: number })[];
}

/** api/event?run&file&id */
export interface EventDetails extends EventPlace {
  kind: string;
  track: string;
  step: number | null;
  op: string | null;
  module: string | null;
  /** Keys and their JSON. */
  args: [string, string][];
  /** Python frames, outermost first. For device work, those of its launch. */
  stack: string[];
  /** The calls around it, or around its launch, outermost first. */
  parents: EventPlace[];
  /** Arrows: its launch, or its forward operator. */
  sources: EventPlace[];
  /** And the work that it launches or that is launched inside it: at most 200 of `target_count`. */
  targets: EventPlace[];
  target_count: number;
  no_launch: NoLaunch | null;
  /** Null if its times are exact. `samples` is null for a wait for the GIL. */
  sampled: { samples: number | null; interval_ns: number | null } | null;
  stack_is_sampled: boolean;
  /** Several if it is a batch of transfers. */
  meetings: Meeting[];
  /** Its neighbours in its lane. */
  previous: EventPlace | null;
  next: EventPlace | null;
}

/** As in the idle table. */
export type IdleCause =
  | "data_loading"
  | "compile"
  | "allocation"
  | "host_collective"
  | "sync"
  | "host"
  | "launch"
  | "queued"
  | "before_recording"
  | "profiler"
  | "unknown";

/**
 * api/gap. With a `lane`, the longest gap of its device that touches the time. Without, the gap of
 * any device that is exactly that time.
 */
export interface Gap {
  device: number;
  start_ns: number;
  duration_ns: number;
  /** The longest first. `place` is an operator, a Python function or empty. */
  causes: { cause: IdleCause; place: string; duration_ns: number }[];
  /** The work that ends it, and that work's launch or why it has none. */
  next: EventPlace;
  launch: EventPlace | null;
  no_launch: NoLaunch | null;
}

/** api/transfers?run&file. A send and its receive have the same `meeting`. */
export type Transfers = Record<
  "sends" | "receives",
  [meeting: number, lane: number, instant: number][]
>;

/** api/legs?run. The job's critical path as its stays on files, step by step in time order. */
export interface Legs {
  legs: [file: number, from: number, to: number, follows: boolean][];
}

export interface TimelineRoutes {
  gap: [
    { run: string; file: number; lane?: number; from: number; to: number },
    { gap: Gap | null },
  ];
  transfers: [{ run: string; file: number }, Transfers];
  legs: [{ run: string }, Legs];
  tracks: [{ run: string; file: number }, Tracks];
  slices: [SlicesRequest, Slices];
  event: [{ run: string; file: number; id: number }, EventDetails];
}
