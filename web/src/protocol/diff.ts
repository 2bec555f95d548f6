import type { Paging, TablePage } from "./table";

export interface DiffRequest extends Paging {
  /** Each is a run's name or a trace file's path. */
  before: string;
  after: string;
  group_by?: "op" | "shape" | "kernel" | "module" | "function";
  measure?: "host" | "device";
}

export interface StepTimes {
  count: number;
  mean_ns: number;
  median_ns: number;
  p99_ns: number;
}

/** api/diff */
export interface DiffPage extends TablePage {
  headline: string;
  before: StepTimes;
  after: StepTimes;
}

export interface DiffRoutes {
  diff: [DiffRequest, DiffPage];
}
