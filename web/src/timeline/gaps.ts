// An idle gap is selected as the range that it covers, so a link to it needs no key of its own.
import { useEffect, useState } from "preact/hooks";
import { ask } from "../api";
import type { Gap } from "../protocol";
import type { Model } from "./model";
import { type Span, spanOf } from "./span";

export interface FoundGap {
  file: number;
  gap: Gap;
}

/** Several ranks can be idle for just the same time. */
const clicked = new WeakMap<Model, FoundGap>();

export function idleLanes(model: Model, file: number): number[] {
  const listing = model.listings.value.get(file);
  const tracks = listing && "tracks" in listing ? listing.tracks : [];
  return tracks.filter(({ kind }) => kind === "idle").map((track) => track.first_lane);
}

/** The longest gap that touches `span` on the device of the first of `lanes` that has one. */
export async function gapAt(model: Model, file: number, lanes: number[], span: Span) {
  const from = Math.floor(span.from);
  const to = Math.max(from + 1, Math.ceil(span.to));
  for (const lane of lanes) {
    const { gap } = await ask("gap", { run: model.run.name, file, lane, from, to });
    if (gap) return { file, gap };
  }
  return null;
}

export function selectGap(model: Model, found: FoundGap): void {
  clicked.set(model, found);
  model.unpick();
  model.setRange(spanOf(found.gap));
}

/** The gap of an open file that is exactly this range. Undefined until that is known. */
export function useGap(model: Model, range: Span): FoundGap | null | undefined {
  const last = clicked.get(model);
  const isLast = last?.gap.start_ns === range.from && spanOf(last.gap).to === range.to;
  const files = [...model.open.value].filter((file) => idleLanes(model, file).length > 0);
  const key = isLast || files.length === 0 ? "" : `${files} ${range.from} ${range.to}`;
  const [answer, setAnswer] = useState<{ key: string; found: FoundGap | null }>();
  useEffect(() => {
    if (!key) return;
    const stop = new AbortController();
    const replies = files.map(async (file) => {
      const { gap } = await ask("gap", { run: model.run.name, file, ...range }, stop.signal);
      return gap && { file, gap };
    });
    // The totals, shown instead, say what is wrong with the range.
    void Promise.all(replies)
      .catch(() => [])
      .then((all) => stop.signal.aborted || setAnswer({ key, found: all.find(Boolean) ?? null }));
    return () => stop.abort();
  }, [key]);
  if (isLast) return last;
  return !key ? null : answer?.key === key ? answer.found : undefined;
}

/** The gap around the idle time that a search has found, unless several devices have one there. */
export function useFoundGap(model: Model): FoundGap | null {
  const stretch = model.found.value;
  const [answer, setAnswer] = useState<{ stretch: Span; gaps: FoundGap[] }>();
  useEffect(() => {
    if (stretch?.kind !== "idle") return;
    const { file } = stretch;
    Promise.all(idleLanes(model, file).map((lane) => gapAt(model, file, [lane], stretch))).then(
      (all) => {
        if (model.found.peek() !== stretch) return;
        setAnswer({ stretch, gaps: all.filter((found) => found !== null) });
      },
      model.fail,
    );
  }, [model, stretch]);
  return answer?.stretch === stretch && answer.gaps.length === 1 ? (answer.gaps[0] ?? null) : null;
}
