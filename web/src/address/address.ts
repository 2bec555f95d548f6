// Translates between a selection, which holds positions in today's lists and instants on the run's
// clock, and an address, which must mean the same after other traces have arrived.
//
//   selection              address
//   worker=0,2             rank=4,6
//   window=1               window_of=FILE            a file of that window
//   open=0,1  event=1_77   open=FILE,FILE  event=FILE_77_FINGERPRINT
//   from, to, at, view     the same, counted from the first event of clock=FILE
//
// A selection is also a valid address, which is what links saved by older versions hold.
import type { TraceFile } from "../protocol";
import { formatList, inList, rangeOf } from "./lists";
import { namesOf, type Traces } from "./names";

export type Keys = Readonly<Record<string, string | undefined>>;
type Draft = Record<string, string | undefined>;

/** Each holds an instant, or two joined by "_". */
const INSTANT_KEYS = ["from", "to", "at", "view"];

export function parseKeys(fragment: string): Keys {
  return Object.fromEntries(new URLSearchParams(fragment.replace(/^#/, "")));
}

function defined(keys: Keys): [string, string][] {
  return Object.entries(keys).filter((entry): entry is [string, string] => entry[1] !== undefined);
}

export function formatKeys(keys: Keys): string {
  return `#${new URLSearchParams(defined(keys))}`;
}

function instantsIn(text: string | undefined): number[] {
  const instants = text?.split("_").map((part) => Number(part || Number.NaN)) ?? [];
  return instants.every(Number.isFinite) ? instants : [];
}

function shift(keys: Draft, by: number): void {
  for (const key of INSTANT_KEYS) {
    const instants = instantsIn(keys[key]);
    if (instants.length > 0) keys[key] = instants.map((at) => Math.round(at + by)).join("_");
  }
}

function fileAt(run: Traces, position: string | undefined): TraceFile | undefined {
  return /^\d+$/.test(position ?? "") ? run.files[Number(position)] : undefined;
}

function narrowed(files: TraceFile[], keep: (file: TraceFile) => boolean): TraceFile[] {
  const kept = files.filter(keep);
  return kept.length > 0 ? kept : files;
}

/** The trace that the user is looking at: the ranks' clock offsets change as ranks arrive. */
function clockFor(run: Traces, selection: Keys, instant: number): TraceFile | undefined {
  const picked = fileAt(run, selection.event?.split("_")[0]);
  if (picked) return picked;
  let { files } = run;
  for (const [key, field] of [
    ["worker", "worker"],
    ["window", "window"],
    ["open", "file"],
  ] as const) {
    const list = selection[key];
    if (!list) continue;
    const holds = inList(list);
    files = narrowed(files, (file) => holds(file[field]));
  }
  return files.find((file) => file.start_ns <= instant && instant <= file.end_ns) ?? files[0];
}

export function spell(selection: Keys, run: Traces): Keys {
  const names = namesOf(run);
  const address: Draft = { ...selection };
  const { worker, window, open, event } = selection;

  const ranks = worker && names.ofWorkers(worker);
  if (ranks) Object.assign(address, { worker: undefined, rank: ranks });

  if (window) {
    const [isWindow, isWorker] = [inList(window), inList(worker ?? "")];
    const files = run.files.filter((file) => isWindow(file.window));
    const samples = [...new Set(files.map((file) => file.window))].map(
      (number) =>
        files.find((file) => file.window === number && isWorker(file.worker)) ??
        files.find((file) => file.window === number),
    );
    const list = samples.flatMap((file) => (file ? names.ofFile(file) : [])).join(",");
    if (list) Object.assign(address, { window: undefined, window_of: list });
  }

  address.open = open?.replace(/[^,]+/g, (position) => {
    const file = fileAt(run, position);
    return file ? names.ofFile(file) : position;
  });

  const [position, id] = event?.split("_") ?? [];
  const owner = fileAt(run, position);
  if (owner) address.event = `${names.ofFile(owner)}_${id}_${owner.fingerprint}`;

  const [instant] = INSTANT_KEYS.flatMap((key) => instantsIn(selection[key]));
  const clock = instant === undefined ? undefined : clockFor(run, selection, instant);
  if (clock) {
    address.clock = names.ofFile(clock);
    shift(address, -clock.start_ns);
  }

  // The names are those of this run, which may not always be the first.
  if (ranks || window || open || owner || clock) address.run ??= run.name;
  return Object.fromEntries(defined(address));
}

export interface Reading {
  selection: Keys;
  /** A sentence for each thing that the address names and the run does not have. */
  problems: string[];
  /** The keys that are left out of the selection for that. */
  unread: Keys;
}

export function read(address: Keys, run: Traces): Reading {
  const names = namesOf(run);
  const { rank, window_of, clock, ...rest } = address;
  const selection: Draft = rest;
  const problems: string[] = [];
  const unread: Draft = {};
  const leaveOut = (...keys: string[]): void => {
    for (const key of keys) [unread[key], selection[key]] = [address[key], undefined];
  };

  /** The positions that the items under `key` stand for. */
  function positions(key: string, noun: string, find: (item: string) => number[]): number[] {
    const items = address[key]?.split(",").filter(Boolean) ?? [];
    const found = items.map(find);
    const absent = items.filter((_, at) => found[at]?.length === 0);
    if (absent.length === 0) return found.flat();
    const isAll = absent.length === items.length;
    if (isAll) leaveOut(key);
    const outcome = isAll ? "so that choice is not in force" : "so only the others are chosen";
    problems.push(`This run has no ${noun} ${absent.join(", ")}, ${outcome}.`);
    return found.flat();
  }
  const numbered = (field: "worker" | "window" | "file") => (item: string) => {
    const holds = rangeOf(item);
    return run.files.map((file) => file[field]).filter((value) => holds?.(value));
  };
  const ofFile = (field: "window" | "file") => (item: string) => {
    const file = names.file(item);
    return file ? [file[field]] : numbered(field)(item);
  };

  const workers = rank
    ? positions("rank", "rank", (item) => names.workers(item))
    : positions("worker", "worker", numbered("worker"));
  selection.worker = formatList(workers) || undefined;
  const windows = window_of
    ? positions("window_of", "trace", ofFile("window"))
    : positions("window", "window", numbered("window"));
  selection.window = formatList(windows) || undefined;
  const open = positions("open", "trace", ofFile("file"));
  if (open.length > 0) selection.open = open.join(",");

  if (address.event) {
    const [, name, id, fingerprint] = /^(.+)_(\d+)_([0-9a-f]+)$/.exec(address.event) ?? [];
    const owner = name ? names.file(name) : fileAt(run, address.event.split("_")[0]);
    if (!owner || (name && owner.fingerprint !== fingerprint)) {
      leaveOut("event");
      const fate = owner ? "has been written again" : "is not in this run";
      problems.push(`The selected event's trace ${name ? `${name} ` : ""}${fate}.`);
    } else if (name) selection.event = `${owner.file}_${id}`;
  }

  if (clock) {
    const origin = names.file(clock);
    if (origin) shift(selection, origin.start_ns);
    else {
      leaveOut("clock", ...INSTANT_KEYS);
      problems.push(`The chosen times count from the trace ${clock}, which is not in this run.`);
    }
  }
  return {
    selection: Object.fromEntries(defined(selection)),
    problems,
    unread: Object.fromEntries(defined(unread)),
  };
}

/** Keeps what could not be read, in case its trace arrives, unless `next` has replaced it. */
export function withUnread(next: Keys, unread: Keys): Keys {
  const replaced = [
    ...(next.clock ? INSTANT_KEYS : []),
    ...(next.rank ? ["worker"] : []),
    ...(next.window_of ? ["window"] : []),
  ];
  const kept = defined(unread).filter(([key]) => !(key in next) && !replaced.includes(key));
  return { ...next, ...Object.fromEntries(kept) };
}
