// The timeline's state, and the moves that mouse, keys and links share.
import { batch, computed, effect, signal } from "@preact/signals";
import { ask } from "../api";
import { Unreachable } from "../data/state";
import { answeredPolls } from "../data/store";
import type { EventDetails, State, TraceFile } from "../protocol";
import { select, selection } from "../selection";
import {
  holdsLane,
  LANE_HEIGHT,
  type Listing,
  lanesBetween,
  laneTop,
  layOut,
  type TrackRow,
  trackKey,
} from "./layout";
import { type Need, SliceStore } from "./slices";
import {
  centred,
  lengthOf,
  overlaps,
  padded,
  parseSpan,
  Scale,
  type Span,
  spanOf,
  union,
  within,
  zoomed,
} from "./span";

export type Run = State["runs"][number];

export interface Picked {
  file: number;
  event: EventDetails;
}

/** How the view moves to a newly selected event: not at all, to show it, or to make it legible. */
export type Approach = "stay" | "pan" | "zoom";

const MARGIN = 0.01;

export const spanOfFile = (file: TraceFile): Span => ({ from: file.start_ns, to: file.end_ns });

export class Model {
  readonly files = signal<TraceFile[]>([]);
  readonly open = signal<ReadonlySet<number>>(new Set());
  readonly listings = signal<ReadonlyMap<number, Listing>>(new Map());
  readonly view = signal<Span>({ from: 0, to: 1 });
  readonly width = signal(0);
  readonly height = signal(0);
  readonly scrollTop = signal(0);
  readonly picked = signal<Picked | null>(null);
  /** The range while it is being dragged. */
  readonly draft = signal<Span | null>(null);
  readonly keptMarks = signal<Span[]>([]);
  /** The stretch that a search has found, where that is not a whole event. */
  readonly found = signal<(Span & { file: number; kind: string }) | null>(null);
  readonly marks = computed(() => this.keptMarks.value.concat(this.found.value ?? []));
  readonly pointer = signal<{ x: number; y: number } | null>(null);
  readonly showPath = signal(false);
  readonly showHelp = signal(false);
  readonly error = signal("");
  readonly slices: SliceStore;
  private readonly unfolded = signal<ReadonlyMap<string, boolean>>(new Map());
  private readonly compact = signal(false);
  private readonly asked = new Map<number, Promise<void>>();
  private readonly missed = new Set<number>();
  private picks = 0;
  private isCutOff = false;
  private ownRange = "";

  readonly openFiles = computed(() => this.files.value.filter((f) => this.open.value.has(f.file)));
  readonly extent = computed(() => {
    const files = this.openFiles.value.length > 0 ? this.openFiles.value : this.run.files;
    return union(files.map(spanOfFile));
  });
  readonly bounds = computed(() => padded(this.extent.value, MARGIN));
  readonly scale = computed(() => new Scale(this.view.value, this.width.value));
  private readonly rangeText = computed(() => `${selection.value.from} ${selection.value.to}`);
  readonly range = computed(() => parseSpan(...this.rangeText.value.split(" ")));
  readonly rows = computed(() =>
    layOut({
      files: this.files.value,
      open: this.open.value,
      listings: this.listings.value,
      unfolded: this.unfolded.value,
      compact: this.compact.value,
    }),
  );
  readonly visibleRows = computed(() => {
    const top = this.scrollTop.value;
    const bottom = top + this.height.value;
    return this.rows.value.filter((row) => row.top < bottom && row.top + row.height > top);
  });

  constructor(readonly run: Run) {
    this.slices = new SliceStore(run.name, this.fail);
  }

  readonly fail = (error: unknown): void => {
    this.isCutOff = error instanceof Unreachable;
    this.error.value = error instanceof Error ? error.message : String(error);
  };

  /** Asks for whatever comes into view, until the returned function is called. */
  load(): () => void {
    let polls = answeredPolls.peek();
    return effect(() => {
      // Once the server answers again, what it missed is asked for again.
      if (answeredPolls.value !== polls) {
        polls = answeredPolls.value;
        if (this.isCutOff) this.fail("");
        for (const file of this.missed) this.asked.delete(file);
        this.missed.clear();
      }
      const needs = new Map<number, Need>();
      for (const row of this.visibleRows.value) {
        const { file } = row.file;
        const need = needs.get(file) ?? { lanes: [], counters: [] };
        if (row.type === "file" && row.open) void this.list(file);
        if (row.type === "track") need.lanes.push(...this.visibleLanes(row));
        if (row.type === "counter") need.counters.push(row.index);
        if (row.type !== "file") needs.set(file, need);
      }
      if (this.width.value > 0) this.slices.want(needs, this.scale.value);
    });
  }

  visibleLanes(row: TrackRow): number[] {
    return lanesBetween(row, this.scrollTop.value, this.scrollTop.value + this.height.value);
  }

  rowOfLane(file: number, lane: number): TrackRow | undefined {
    return this.rows.value.find(
      (row): row is TrackRow =>
        row.type === "track" && row.file.file === file && holdsLane(row.track, lane),
    );
  }

  /** Opens these files alone, and puts them first: among 512 ranks they would be lost. */
  openOnly(chosen: TraceFile[]): void {
    batch(() => {
      const open = new Set(chosen.map(({ file }) => file));
      this.files.value = [...chosen, ...this.run.files.filter(({ file }) => !open.has(file))];
      this.open.value = open;
      this.compact.value = chosen.length > 1;
      this.scrollTop.value = 0;
    });
  }

  /** Opens a file above all others, and leaves open those that are. */
  openFirst(file: TraceFile): void {
    batch(() => {
      this.files.value = [file, ...this.files.value.filter((other) => other.file !== file.file)];
      this.setOpen(file, true);
      this.scrollTop.value = 0;
    });
  }

  setOpen(file: TraceFile, isOpen: boolean): void {
    const open = new Set(this.open.value);
    open[isOpen ? "add" : "delete"](file.file);
    const listing = this.listings.value.get(file.file);
    if (listing && "error" in listing) this.asked.delete(file.file);
    batch(() => {
      this.open.value = open;
      if (!isOpen && this.picked.value?.file === file.file) this.unpick();
      const elsewhere = isOpen && !overlaps(spanOfFile(file), this.view.value);
      this.show(elsewhere ? padded(spanOfFile(file), MARGIN) : this.view.value);
    });
  }

  setUnfolded(key: string, unfolded: boolean): void {
    this.unfolded.value = new Map(this.unfolded.value).set(key, unfolded);
  }

  show(span: Span): void {
    this.view.value = within(span, this.bounds.value);
  }

  fit(span: Span): void {
    this.show(padded(span, 0.08));
  }

  /** About the pointer, or else the selected event, or else the middle. */
  zoom(factor: number): void {
    const event = this.picked.value?.event;
    const middle = event && this.scale.value.x(event.start_ns + event.duration_ns / 2);
    const anchor = (this.pointer.value?.x ?? middle ?? -1) / this.width.value;
    this.show(zoomed(this.view.value, factor, anchor >= 0 && anchor <= 1 ? anchor : 0.5));
  }

  pan(pixels: number): void {
    const shift = pixels * this.scale.value.nsPerPixel;
    this.show({ from: this.view.value.from + shift, to: this.view.value.to + shift });
  }

  setRange(span: Span | null): void {
    if (!span && !this.range.value) return;
    const text = (ns?: number) => (ns === undefined ? undefined : String(Math.round(ns)));
    const [from, to] = [text(span?.from), text(span?.to)];
    this.ownRange = `${from} ${to}`;
    select({ from, to }, true);
  }

  /** False for a range that came with a link, which the view should move to. */
  madeRange(): boolean {
    return this.ownRange === this.rangeText.value;
  }

  unpick(): void {
    this.picks++;
    this.picked.value = null;
    this.found.value = null;
  }

  async pick(file: number, id: number, approach: Approach): Promise<void> {
    const turn = ++this.picks;
    try {
      const details = ask("event", { run: this.run.name, file, id });
      const [event] = await Promise.all([details, this.list(file)]);
      if (turn !== this.picks) return;
      batch(() => {
        this.picked.value = { file, event };
        this.fail("");
        this.found.value = null;
        this.unfoldLane(file, event.lane);
        if (approach !== "stay") this.approach(spanOf(event), approach);
      });
      this.scrollToPicked();
    } catch (error) {
      if (turn === this.picks) this.fail(error);
    }
  }

  /** Marks a stretch of a file that is no event, and brings the tracks of that kind into view. */
  async showStretch(file: number, span: Span, kind: string, approach: Approach): Promise<void> {
    this.unpick();
    const turn = this.picks;
    await this.list(file);
    if (turn !== this.picks) return;
    this.found.value = { ...span, file, kind };
    if (approach !== "stay") this.approach(span, approach);
    const row = this.rows.value.find(
      (row) => row.type === "track" && row.file.file === file && row.track.kind === kind,
    );
    if (row) this.scrollTo(row.top);
  }

  scrollToPicked(): void {
    const picked = this.picked.value;
    const row = picked && this.rowOfLane(picked.file, picked.event.lane);
    if (picked && row) this.scrollTo(laneTop(row, picked.event.lane));
  }

  private scrollTo(top: number): void {
    const least = top + 2 * LANE_HEIGHT - this.height.value;
    this.scrollTop.value = Math.max(0, Math.min(Math.max(this.scrollTop.value, least), top - 24));
  }

  private approach(span: Span, approach: Approach): void {
    const view = this.view.value;
    const tiny = lengthOf(span) < 4 * this.scale.value.nsPerPixel;
    if (approach === "zoom" && tiny && lengthOf(span) > 0) this.show(padded(span, 8));
    else if (!overlaps(span, padded(view, -0.02))) {
      this.show(centred(view, span.from + Math.min(lengthOf(span), lengthOf(view) / 2) / 2));
    }
  }

  private unfoldLane(file: number, lane: number): void {
    const row = this.rowOfLane(file, lane);
    if (row && lane >= row.track.first_lane + row.lanes) {
      this.setUnfolded(trackKey(file, row.track), true);
    }
  }

  private list(file: number): Promise<void> {
    const asked =
      this.asked.get(file) ??
      ask("tracks", { run: this.run.name, file })
        .catch((error: Error) => {
          if (error instanceof Unreachable) this.missed.add(file);
          return { error: error.message };
        })
        .then((listing) => {
          this.listings.value = new Map(this.listings.value).set(file, listing);
        });
    this.asked.set(file, asked);
    return asked;
  }
}
