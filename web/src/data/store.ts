// The runs that the server has, and the part of them that is selected.
import { computed, signal } from "@preact/signals";
import { spell } from "../address/address";
import { namesOf } from "../address/names";
import { ask } from "../api";
import type { Scope, TraceFile } from "../protocol";
import { selection } from "../selection";
import { report } from "./report";
import { adopt, type Run, runFor, state } from "./state";

export { type Run, state };

const POLL_MS = 2000;

/** Why the last poll failed. */
export const stateError = signal<string | null>(null);

/** Counts the polls that were answered, so that what failed to reach the server can try again. */
export const answeredPolls = signal(0);

export const currentRun = computed(() => runFor(selection.value.run));

export function watchTraces(): void {
  if (report) return;
  const poll = async (): Promise<void> => {
    try {
      if (!document.hidden || !state.value) {
        adopt(await ask("state", {}));
        stateError.value = null;
        answeredPolls.value++;
      }
    } catch (error) {
      stateError.value = (error as Error).message;
    }
    setTimeout(poll, POLL_MS);
  };
  void poll();
}

/** A key of the selection as a number, unless it is missing or malformed. */
export function selectedNumber(key: string): number | undefined {
  const value = Number(selection.value[key] || Number.NaN);
  return Number.isFinite(value) ? Math.round(value) : undefined;
}

export function scopeOf(run: Run): Scope {
  const { worker, window, step, phase } = selection.value;
  if (report) return { run: run.name };
  const range = { from: selectedNumber("from"), to: selectedNumber("to") };
  return { run: run.name, worker, window, step, phase, ...range };
}

/** For what is about whole steps or files, and so has no use for a time range. */
export function scopeWithoutRange(run: Run): Scope {
  return { ...scopeOf(run), from: undefined, to: undefined };
}

/** The first file of each worker. */
export function workersOf(run: Run): TraceFile[] {
  const first = new Map<number, TraceFile>();
  for (const file of run.files) if (!first.has(file.worker)) first.set(file.worker, file);
  return [...first.values()].sort((a, b) => a.worker - b.worker);
}

const shownFiles = new Map<string, string>();

/** For views of one file: the first that the selection included when it was first shown. */
export function selectedFile(run: Run): TraceFile | undefined {
  const worker = Number.parseInt(selection.value.worker ?? "", 10);
  const window = Number.parseInt(selection.value.window ?? "", 10);
  const own = run.files.filter((file) => file.worker === worker);
  const files = own.length > 0 ? own : run.files;
  const inWindow = files.filter((file) => file.window === window);
  const included = inWindow.length > 0 ? inWindow : files;
  const names = namesOf(run);
  const { rank, window_of } = spell({ worker: `${worker}`, window: `${window}` }, run);
  const key = JSON.stringify([run.name, rank, window_of]);
  const shown = included.find((file) => names.ofFile(file) === shownFiles.get(key)) ?? included[0];
  if (shown) shownFiles.set(key, names.ofFile(shown));
  return shown;
}
