// Keeps the last reply for each lane and counter, so that there is always a picture to rescale.
import { signal } from "@preact/signals";
import { ask } from "../api";
import { ITEM_SIZE, type Slices } from "../protocol";
import { lengthOf, type Scale, type Span } from "./span";

const MOST_PIXELS = 8192;
const MOST_LANES = 256;
const KEPT_LANES = 120;
const KEPT_FILES = 8;

export interface Cover extends Span {
  /** What the view's scale was when this was asked for. */
  nsPerPixel: number;
  ofJob: boolean;
}

export type LaneData = Cover & { items: number[]; labels: Slices["labels"] };
export type CounterData = Cover & Slices["counters"][number];

export interface Item extends Span {
  label: Slices["labels"][number];
  count: number;
  /** From 0 to 1. */
  busy: number;
  id: number;
  critical: boolean;
}

export function* itemsOf({ from, items, labels }: LaneData): Generator<Item> {
  for (let at = 0; at < items.length; at += ITEM_SIZE) {
    const start = from + (items[at] ?? 0);
    yield {
      from: start,
      to: start + (items[at + 1] ?? 0),
      label: labels[items[at + 2] ?? 0] ?? { name: "", category: "other" },
      count: items[at + 3] ?? 1,
      busy: (items[at + 4] ?? 100) / 100,
      id: items[at + 5] ?? -1,
      critical: items[at + 6] === 1,
    };
  }
}

export interface Need {
  lanes: number[];
  counters: number[];
}

function serves(cover: Cover | undefined, { span, nsPerPixel }: Scale, ofJob: boolean): boolean {
  if (cover?.ofJob !== ofJob || cover.from > span.from || cover.to < span.to) return false;
  return Math.abs(cover.nsPerPixel / nsPerPixel - 1) < 0.05;
}

/** Wider than the view and snapped to whole buckets, so that short pans need nothing new. */
function windowAround({ span, nsPerPixel }: Scale): Span & { width: number } {
  const bucket = Math.max(1, Math.round(nsPerPixel));
  const margin = lengthOf(span) / 4;
  const from = Math.floor((span.from - margin) / bucket) * bucket;
  const to = Math.ceil((span.to + margin) / bucket) * bucket;
  return { from, to, width: Math.min(MOST_PIXELS, (to - from) / bucket) };
}

class FileSlices {
  readonly lanes = new Map<number, LaneData>();
  readonly counters = new Map<number, CounterData>();
  asking = false;
}

export class SliceStore {
  readonly busy = signal(false);
  /** Whether the critical path is the job's, in place of each file's own. */
  readonly ofJob = signal(false);
  /** Changes with every reply. Reading it makes whoever draws a lane draw again. */
  private readonly version = signal(0);
  private readonly files = new Map<number, FileSlices>();
  private latest: { needs: Map<number, Need>; scale: Scale; ofJob: boolean } | null = null;

  constructor(
    private readonly run: string,
    private readonly fail: (error: unknown) => void,
  ) {}

  lane(file: number, lane: number): LaneData | undefined {
    return this.kept(file)?.lanes.get(lane);
  }

  counter(file: number, index: number): CounterData | undefined {
    return this.kept(file)?.counters.get(index);
  }

  want(needs: Map<number, Need>, scale: Scale): void {
    this.latest = { needs, scale, ofJob: this.ofJob.value };
    for (const file of this.files.keys()) {
      if (this.files.size > KEPT_FILES && !needs.has(file)) this.files.delete(file);
    }
    for (const file of needs.keys()) void this.refresh(file);
  }

  private kept(file: number): FileSlices | undefined {
    void this.version.value;
    return this.files.get(file);
  }

  /** One request per file at a time: the views passed on the way are never asked for. */
  private async refresh(file: number): Promise<void> {
    const need = this.latest?.needs.get(file);
    const kept = this.files.get(file) ?? new FileSlices();
    if (!this.latest || !need || kept.asking) return;
    const { scale, ofJob } = this.latest;
    const lanes = need.lanes
      .filter((l) => !serves(kept.lanes.get(l), scale, ofJob))
      .slice(0, MOST_LANES);
    const counters = need.counters.filter((c) => !serves(kept.counters.get(c), scale, ofJob));
    if (lanes.length + counters.length === 0) return;

    this.files.set(file, kept);
    this.setAsking(kept, true);
    try {
      const window = windowAround(scale);
      const request = { run: this.run, file, lanes: lanes.join(), counters: counters.join() };
      const reply = await ask("slices", { ...request, ...window, path: ofJob ? "job" : undefined });
      const cover = { from: window.from, to: window.to, nsPerPixel: scale.nsPerPixel, ofJob };
      for (const lane of kept.lanes.keys()) {
        if (kept.lanes.size > KEPT_LANES && !need.lanes.includes(lane)) kept.lanes.delete(lane);
      }
      for (const lane of lanes) {
        const items = reply.lanes.find((entry) => entry.lane === lane)?.items ?? [];
        kept.lanes.set(lane, { ...cover, items, labels: reply.labels });
      }
      for (const counter of counters) {
        const values = reply.counters.find((entry) => entry.counter === counter);
        kept.counters.set(counter, { ...cover, counter, min: [], max: [], ...values });
      }
    } catch (error) {
      return this.fail(error);
    } finally {
      this.setAsking(kept, false);
    }
    this.version.value++;
    void this.refresh(file);
  }

  private setAsking(kept: FileSlices, asking: boolean): void {
    kept.asking = asking;
    this.busy.value = [...this.files.values()].some((file) => file.asking);
  }
}
