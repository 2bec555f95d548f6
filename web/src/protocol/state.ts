export interface TraceFile {
  /** Its place in the run's files, which the timeline's routes take as `file`. */
  file: number;
  path: string;
  /** Tells apart the traces of a file that holds several. */
  place_in_file: number;
  /** Changes if its events do. */
  fingerprint: string;
  /** Which of the paths given to `stepscope view` led to it. */
  argument: number;
  /** When its recording began, since 1970. */
  recorded_ms: number;
  /** "rank 3", or "process 4711" if it has no rank. */
  label: string;
  rank: number | null;
  /** Numbers the run's ranks and rankless processes from 0, in the order of the ranks table. */
  worker: number;
  /** As in the worker column of tables. */
  worker_name: string;
  window: number;
  start_ns: number;
  end_ns: number;
  clock_offset_ns: number;
}

export interface TableInfo {
  name: string;
  row: string;
  group_by: string[];
}

/** api/state. Asking also makes the server look for new traces. */
export interface State {
  /** Changes whenever the traces do. */
  version: number;
  /** About files that could not be read. */
  warnings: string[];
  runs: { name: string; files: TraceFile[]; phases: string[]; has_steps: boolean }[];
  tables: TableInfo[];
}

export interface StateRoutes {
  state: [object, State];
}
