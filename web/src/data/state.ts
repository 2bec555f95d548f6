// What the server last said that it has.
import { signal } from "@preact/signals";
import type { State } from "../protocol";
import { report } from "./report";

export type Run = State["runs"][number];

export const state = signal<State | null>(report?.state ?? null);

export function adopt(next: State): void {
  const known = state.peek();
  // Answers can overtake each other. Equal ones keep their identity, so nothing is drawn again.
  if (known && (next.version < known.version || JSON.stringify(next) === JSON.stringify(known)))
    return;
  state.value = next;
}

/** A failure that says nothing about the request, which is worth sending again. */
export class Unreachable extends Error {
  constructor() {
    super("The server does not answer. Is it still running?");
  }
}

/** The run that was first on screen, so that a new one that sorts before it does not displace it. */
let firstShown: string | undefined;

/** The run of that name, or else the one that stands in for it. */
export function runFor(name: string | undefined): Run | undefined {
  const runs = state.value?.runs ?? [];
  const named = (wanted?: string): Run | undefined => runs.find((run) => run.name === wanted);
  firstShown ??= runs[0]?.name;
  return named(name) ?? named(firstShown) ?? runs[0];
}
