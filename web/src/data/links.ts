import type { TraceFile } from "../protocol";
import { linkTo, type Selection, selection } from "../selection";
import { report } from "./report";
import { fileOf, numberIn, type Row } from "./rows";
import type { Run } from "./store";

const SHARED_KEYS = ["run", "worker", "window", "step", "from", "to"];

/** Changes that drop every key but these. */
export function keepOnly(keys: string[]): Selection {
  const dropped = Object.keys(selection.value).filter((key) => !keys.includes(key));
  return Object.fromEntries(dropped.map((key) => [key, undefined]));
}

/** Carries the shared selection over, and leaves behind what belongs to the current screen. */
export function screenLink(screen: string, changes: Selection = {}): string {
  return linkTo({ ...keepOnly(SHARED_KEYS), screen, ...changes });
}

function inFile(file: TraceFile | undefined): Selection {
  return file ? { worker: String(file.worker), window: String(file.window) } : {};
}

/** To the stretch that a row covers. An exported page has no timeline to link to. */
export function stretchLink(file: TraceFile | undefined, row: Row): string | undefined {
  const start = numberIn(row, "start_ns");
  if (report || !file || start === null) return undefined;
  const length = (numberIn(row, "end_ns") ?? start + (numberIn(row, "duration_ns") ?? 0)) - start;
  const from = start - file.clock_offset_ns;
  // An instant gets a microsecond, so that there is something to show.
  const range = { from: String(from), to: String(from + (length || 1000)) };
  return screenLink("timeline", { ...inFile(file), step: undefined, ...range });
}

/** The column that names an event, in tables that sum over many. */
const EVENT_NAMES: Record<string, string> = {
  ops: "name",
  kernels: "name",
  roofline: "name",
  copies: "name",
  syncs: "name",
  stacks: "name",
  bottlenecks: "name",
  idle: "op",
  sequences: "op",
  counters: "op",
  memory_owners: "op",
};

export function findLink(name: string, file?: TraceFile): string | undefined {
  // Names in brackets, and the one name of all step marks, are not those of events.
  if (report || /^\(.*\)$|^ProfilerStep\*$/.test(name)) return undefined;
  return screenLink("timeline", { ...inFile(file), find: name });
}

/** To where a row of any table is in the timeline, if it is anywhere. */
export function rowLink(run: Run, table: string, row: Row): string | undefined {
  const name = row[EVENT_NAMES[table] ?? ""];
  const file = fileOf(run, row);
  return typeof name === "string" ? findLink(name, file) : stretchLink(file, row);
}
