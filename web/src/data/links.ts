import type { TableRequest, TraceFile } from "../protocol";
import { linkTo, type Selection, selection } from "../selection";
import { report } from "./report";
import { keyOfRow } from "./row-key";
import { fileOf, numberIn, type Row } from "./rows";
import type { Run } from "./store";

const SHARED_KEYS = ["run", "worker", "window", "step", "phase", "from", "to"];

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

/** Selects the stretch that a row covers. Its instants are on its rank's own clock. */
function stretchOf(file: TraceFile | undefined, row: Row): Selection | undefined {
  const start = numberIn(row, "start_ns");
  if (!file || start === null) return undefined;
  const length = (numberIn(row, "end_ns") ?? start + (numberIn(row, "duration_ns") ?? 0)) - start;
  const from = start - file.clock_offset_ns;
  // An instant gets a microsecond, so that there is something to show.
  const to = from + (length || 1000);
  // A job's history also has steps that no trace holds.
  if (to < file.start_ns || from > file.end_ns) return undefined;
  return { ...inFile(file), step: undefined, phase: undefined, from: `${from}`, to: `${to}` };
}

/** To the stretch that a row covers. An exported page has no timeline to link to. */
export function stretchLink(file: TraceFile | undefined, row: Row): string | undefined {
  const stretch = !report && stretchOf(file, row);
  return stretch ? screenLink("timeline", stretch) : undefined;
}

/** To any event of this name. For a table's row, use rowLink. */
export function findLink(name: string, file?: TraceFile): string | undefined {
  // Names in brackets are not those of events.
  if (report || /^\(.*\)$/.test(name)) return undefined;
  return screenLink("timeline", { ...inFile(file), find: name });
}

/** Their rows last longer or shorter than their events, so the link selects the stretch too. */
const STRETCH_TABLES = ["critical_path", "job_path", "collectives", "allocations"];

const SCOPE_KEYS = ["worker", "window", "step", "phase", "from", "to", "at"] as const;

/**
 * To the events behind a row of any table, or else to its stretch of time, if it has either.
 * `request` is the one that the row answered. Default: the shared selection and the table's grouping.
 */
export function rowLink(
  run: Run,
  table: string,
  row: Row,
  request?: Partial<TableRequest>,
): string | undefined {
  if (report) return undefined;
  const file = fileOf(run, row);
  const groups = request ? request.group_by : selection.value[`${table}.group`];
  const key = keyOfRow(table, row, groups?.split(",") ?? [], file);
  if (!key) return stretchLink(file, row);
  const scope = request ? SCOPE_KEYS.map((name) => [name, request[name]?.toString()]) : [];
  // A row of one rank sums over all its windows, unless it names one.
  const place = file && row.window === undefined ? { worker: `${file.worker}` } : inFile(file);
  return screenLink("timeline", {
    ...Object.fromEntries(scope),
    ...place,
    ...(STRETCH_TABLES.includes(table) ? stretchOf(file, row) : {}),
    row: JSON.stringify(key),
  });
}
