// What only all ranks together, or the recorder's step logs, tell about a job.
import type { Scope } from "./table";

export type Activity = "forward" | "backward" | "rest" | "bubble" | "transfer";

export interface StageRow {
  stage: number;
  /** The trace of the rank that stands for the stage. */
  file: number;
  /** Its step, on the aligned clock like the blocks. */
  start_ns: number;
  end_ns: number;
  /** Waiting for other stages in this step, as in the stages table. */
  bubble_ns: number;
  blocks: [activity: Activity, start_ns: number, end_ns: number][];
}

/** api/schedule. One step of the pipeline that `worker` is in, or else of the first. */
export interface Schedule {
  /** Stages, with those that have no trace. 1 if the job is no pipeline. */
  depth: number;
  /** The chosen steps, any of which can be drawn. */
  steps: { window: number; step: number }[];
  /** Which of them is. Null if there is none. */
  drawn: number | null;
  stages: StageRow[];
}

export interface ScheduleRequest extends Scope {
  /** WINDOW/STEP. Default: the steady step of median length. */
  draw?: string;
}

/** One step or many in a row, with the columns of the history table. */
export interface HistoryPoint {
  step: number;
  steps: number;
  /** When it began, in milliseconds since 1970. */
  time_ms: number;
  duration_ns: number;
  min_ns: number | null;
  max_ns: number | null;
  slowest_step: number | null;
  /** Loading, forward, backward, optimizer, collectives and garbage collection. */
  parts: (number | null)[];
  memory_bytes: number | null;
  /** A trace with some of these steps, the slowest if one has it, and where they are in it. */
  trace: { run: string; file: number; from: number; to: number } | null;
}

export interface HistoryRequest {
  run?: string;
  worker?: string;
  /** A path of `logs`. Default: that of the run's worker. */
  log?: string;
  /** Step numbers, both included. */
  first?: number;
  last?: number;
  /** The most that the reply may have. */
  points: number;
  /** Ignored. It makes the page ask again. */
  tick?: number;
}

/** api/history. One process's step log as it is now. */
export interface JobHistory {
  /** All that the viewer can see, of any run or of none yet. */
  logs: string[];
  /** Null if the run has none. */
  log: string | null;
  rank: number | null;
  /** Why rows are missing. */
  fault: string;
  /** Of the whole log. Null while it has no step. */
  whole: { first: number; last: number; start_ms: number; end_ms: number } | null;
  points: HistoryPoint[];
}

export interface AskedCall {
  name: string;
  /** As in "number 5 of group 0". May be empty. */
  place: string;
  bytes: number | null;
  dtype: string;
  peer: number | null;
  line: string;
  is_open: boolean;
}

/** Ranks that stand at the same place. */
export interface RankGroup {
  files: number[];
  role: "crashed" | "odd" | "awaited" | "none" | "waits";
  fate: "lives" | "stalled" | "exited" | "failed" | "died" | "unknown";
  waits_in: AskedCall | null;
  /** What they brought to the collective on which ranks disagree. */
  disputed: AskedCall | null;
  /** The newest first. */
  last_calls: AskedCall[];
}

/** api/ending. Where each rank stood at the end, those that hold up the others first. */
export interface Ending {
  groups: RankGroup[];
  /** Ranks that take part in a wait and left no trace. */
  untraced: number[];
}

export interface JobRoutes {
  schedule: [ScheduleRequest, Schedule];
  history: [HistoryRequest, JobHistory];
  ending: [{ run: string }, Ending];
}
