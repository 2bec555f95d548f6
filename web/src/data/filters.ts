// The shared filters that can leave a table without rows, in words.
import { namesOf } from "../address/names";
import { formatCell } from "../format";
import type { Scope } from "../protocol";
import type { Run } from "./state";

export interface Filter {
  /** As in "Drop the time range filter". */
  noun: string;
  /** As in "Nothing is in step 3". */
  value: string;
  /** Its keys in the selection. */
  keys: string[];
  /** Whether it chooses a part of a trace, as opposed to whole traces. */
  cutsTraces: boolean;
}

export function describeRange(from: number | undefined, to: number | undefined): string {
  const end = to === undefined ? "the end" : formatCell(to, "instant");
  return `${from === undefined ? "the start" : formatCell(from, "instant")} to ${end}`;
}

export function filtersOf(run: Run, scope: Partial<Scope>): Filter[] {
  const filters: Filter[] = [];
  const add = (noun: string, key: string, list: string, cutsTraces: boolean): void => {
    const value = `${noun}${/[,-]/.test(list) ? "s" : ""} ${list}`;
    filters.push({ noun, value, keys: [key], cutsTraces });
  };
  const { worker, window, step, phase, from, to } = scope;
  if (worker) add("rank", "worker", namesOf(run).ofWorkers(worker), false);
  if (window) add("window", "window", window, false);
  if (step) add("step", "step", step, true);
  if (phase) add("phase", "phase", phase, true);
  if (from !== undefined || to !== undefined) {
    const value = `the time from ${describeRange(from, to)}`;
    filters.push({ noun: "time range", value, keys: ["from", "to"], cutsTraces: true });
  }
  return filters;
}
