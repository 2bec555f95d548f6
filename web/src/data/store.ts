// The runs that the server has, and the part of them that is selected.
import { computed, signal } from "@preact/signals";
import { ask } from "../api";
import type { Scope, State, TraceFile } from "../protocol";
import { selection } from "../selection";
import { report } from "./report";

export type Run = State["runs"][number];

const POLL_MS = 2000;

export const state = signal<State | null>(report?.state ?? null);

/** Why the last poll failed. */
export const stateError = signal<string | null>(null);

/** The run that was first on screen, so that a new one that sorts before it does not displace it. */
let firstShown: string | undefined;

export const currentRun = computed((): Run | undefined => {
  const runs = state.value?.runs ?? [];
  const named = (name?: string): Run | undefined => runs.find((run) => run.name === name);
  firstShown ??= runs[0]?.name;
  return named(selection.value.run) ?? named(firstShown) ?? runs[0];
});

export function watchTraces(): void {
  if (report) return;
  const poll = async (): Promise<void> => {
    try {
      if (!document.hidden || !state.value) {
        const next = await ask("state", {});
        // Equal states keep their identity, so that nothing is drawn again for nothing.
        if (JSON.stringify(next) !== JSON.stringify(state.value)) state.value = next;
        stateError.value = null;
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
  const { worker, window, step } = selection.value;
  if (report) return { run: run.name };
  const range = { from: selectedNumber("from"), to: selectedNumber("to") };
  return { run: run.name, worker, window, step, ...range };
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

/** For views of one file: the first that the selection includes. */
export function selectedFile(run: Run): TraceFile | undefined {
  const worker = Number.parseInt(selection.value.worker ?? "", 10);
  const window = Number.parseInt(selection.value.window ?? "", 10);
  const own = run.files.filter((file) => file.worker === worker);
  const files = own.length > 0 ? own : run.files;
  return files.find((file) => file.window === window) ?? files[0];
}
