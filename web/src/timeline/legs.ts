import { overlaps, type Span } from "./span";

/** A stay of the job's critical path on one file. */
export interface Leg extends Span {
  file: number;
  /** Whether it takes over from the leg before. Otherwise it begins a step. */
  follows: boolean;
}

/** More than these in view would hide the events. */
export const MOST_ARROWS = 200;

/** The files that the path runs through in `view`, the largest share first. */
export function sharesIn(legs: Leg[], view: Span): { file: number; share: number }[] {
  const times = new Map<number, number>();
  let total = 0;
  for (const leg of legs) {
    const time = Math.min(leg.to, view.to) - Math.max(leg.from, view.from);
    if (time <= 0) continue;
    times.set(leg.file, (times.get(leg.file) ?? 0) + time);
    total += time;
  }
  return [...times]
    .map(([file, time]) => ({ file, share: time / total }))
    .sort((a, b) => b.share - a.share);
}

export function hopsIn(legs: Leg[], view: Span): [left: Leg, joined: Leg][] {
  const hops: [Leg, Leg][] = [];
  for (const [index, leg] of legs.entries()) {
    const before = legs[index - 1];
    if (before && leg.follows && overlaps({ from: leg.from, to: leg.from }, view)) {
      hops.push([before, leg]);
    }
  }
  return hops;
}
