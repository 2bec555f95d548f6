// What tells a table's row from the others, so that the timeline can find the events behind it.
import type { TraceFile } from "../protocol";
import type { Row } from "./rows";

/** Empty text stands for null. src/tables/row_search.h reads them. */
export type Cells = Record<string, string>;

export interface RowKey {
  table: string;
  cells: Cells;
  /** Cells that hold only for most of the row. An event that has them too is shown first. */
  mostly?: Cells;
  /** For a row that is one event: its trace. Steps and range then do not matter. */
  trace?: string;
}

interface Keys {
  /** Whenever the row has them, which for some is only under a grouping. */
  always: string[];
  /** Those that only describe the row, unless it is grouped so. */
  by?: Record<string, string[]>;
  mostly?: string[];
}

const each = (...columns: string[]) => Object.fromEntries(columns.map((name) => [name, [name]]));

const SUMS: Record<string, Keys | undefined> = {
  ops: { always: ["name", "shape", "stack"] },
  kernels: {
    always: ["name", "annotation"],
    by: {
      ...each("category", "op"),
      launch: ["grid", "block", "registers", "shared_memory_bytes"],
    },
    mostly: ["op"],
  },
  roofline: { always: ["name", "category", "dtype", "shape"] },
  copies: { always: ["name"], by: each("op", "line", "route"), mostly: ["op", "line"] },
  syncs: { always: ["name", "op", "line"] },
  stacks: { always: ["name", "stack"] },
  modules: { always: ["path"] },
  idle: { always: ["cause", "op"], by: each("line"), mostly: ["line"] },
  sequences: { always: ["op", "length", "names"] },
  counters: { always: ["name", "op", "kernel"] },
  bottlenecks: { always: ["part"], by: each("name"), mostly: ["name"] },
  memory_owners: {
    always: ["op", "device", "line", "use"],
    by: each("module", "stack"),
    mostly: ["module", "stack"],
  },
  threads: { always: ["thread"] },
  streams: { always: ["device", "stream"] },
  gpu: { always: ["device"] },
  evidence: { always: ["subject", "detail"] },
};

const SINGLES: Record<string, string[] | undefined> = {
  events: ["id"],
  critical_path: ["id"],
  job_path: ["id"],
  launches: ["name", "device", "stream", "start_ns", "duration_ns"],
  collectives: ["start_ns", "duration_ns"],
  allocations: ["device", "bytes", "start_ns", "end_ns"],
  memory_curve: ["device", "start_ns", "change_bytes", "allocated_bytes"],
  memory: ["device", "peak_at_ns", "peak_allocated_bytes"],
};

const INSTANTS = ["start_ns", "end_ns", "peak_at_ns"];

/** A stack or a kernel's name can have thousands of characters, too many for an address. */
const LONGEST = 120;
const HASH = /…[0-9a-f]{8}$/;

export function abbreviated(text: string): string {
  if (text.length <= LONGEST) return text;
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(text)) hash = Math.imul(hash ^ byte, 0x01000193);
  const start = [...text.slice(0, LONGEST)].slice(0, 48).join("");
  return `${start}…${(hash >>> 0).toString(16).padStart(8, "0")}`;
}

export const traceName = (file: TraceFile): string =>
  `${file.worker_name} ${file.path.split("/").at(-1)}`;

function cellsOf(row: Row, columns: string[]): Cells {
  const known = columns.filter((column) => row[column] !== undefined);
  return Object.fromEntries(known.map((name) => [name, abbreviated(String(row[name] ?? ""))]));
}

function singleKey(table: string, columns: string[], row: Row, file: TraceFile): RowKey | null {
  const cells = cellsOf(row, columns);
  // A table's instants are on the rank's own clock. From the trace's start, they stay the same
  // when other traces arrive.
  const origin = file.start_ns + file.clock_offset_ns;
  const instants = INSTANTS.filter((column) => cells[column]);
  for (const column of instants) cells[column] = String(Number(cells[column]) - origin);
  return cells.id || instants.length > 0 ? { table, cells, trace: traceName(file) } : null;
}

/** Null if the row stands for no events. `groups` are those that the table was asked for. */
export function keyOfRow(
  table: string,
  row: Row,
  groups: string[],
  file: TraceFile | undefined,
): RowKey | null {
  const [single, keys] = [SINGLES[table], SUMS[table]];
  if (single && file) return singleKey(table, single, row, file);
  if (!keys || row.op === "(before recording)" || (table === "evidence" && !row.subject)) {
    return null;
  }
  const cells = cellsOf(row, [...keys.always, ...groups.flatMap((by) => keys.by?.[by] ?? [])]);
  if (table === "memory_owners" && row.at_peak_bytes) cells.is_alive = "yes";
  const likely = keys.mostly?.filter((column) => row[column] && !(column in cells)) ?? [];
  return { table, cells, mostly: likely.length > 0 ? cellsOf(row, likely) : undefined };
}

const areCells = (value: unknown): boolean =>
  typeof value === "object" &&
  value !== null &&
  Object.values(value).every((cell) => typeof cell === "string");

/** Null if it is damaged. A key without cells would fit every event. */
export function parseRowKey(text: string): RowKey | null {
  try {
    const key = JSON.parse(text);
    const columns = SINGLES[key.table] ?? SUMS[key.table]?.always ?? [];
    const isWhole = areCells(key.cells) && columns.some((column) => column in key.cells);
    return isWhole && areCells(key.mostly ?? {}) ? key : null;
  } catch {
    return null;
  }
}

const LONGEST_LEAD = 32;

/** The row in a few words. */
export function describeRow({ cells, trace }: RowKey): string {
  if (trace) return "";
  const words = Object.entries(cells).map(([column, cell], at) => {
    const text = cell.replace(HASH, "…");
    if (column === "is_alive") return "alive";
    if (text === "" || (at === 0 && Number.isNaN(Number(text)))) return text;
    return `${column.replaceAll("_", " ")} ${text}`;
  });
  // A kernel's whole name would push what tells its rows apart out of sight.
  if ((words[0]?.length ?? 0) > LONGEST_LEAD) words.push(...words.splice(0, 1));
  return words.filter(Boolean).join(" · ");
}
