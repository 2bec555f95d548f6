// Turns files and their tracks into rows with a place on the page.
import type { Counter, TraceFile, Track, Tracks } from "../protocol";

export const LANE_HEIGHT = 18;
export const TRACK_PADDING = 2;
const FILE_HEIGHT = 28;
const HEADING_HEIGHT = LANE_HEIGHT + 2 * TRACK_PADDING;
const COUNTER_HEIGHT = 38;

interface Place {
  key: string;
  file: TraceFile;
  top: number;
  height: number;
}

type Content =
  | { type: "file"; open: boolean; note: string }
  | { type: "track"; track: Track; lanes: number; foldable: boolean }
  | { type: "counters"; open: boolean; count: number }
  | { type: "counter"; counter: Counter; index: number };

export type Row = Place & Content;
export type TrackRow = Extract<Row, { type: "track" }>;
export type CounterRow = Extract<Row, { type: "counter" }>;

/** A file's tracks, or why they could not be had. */
export type Listing = Tracks | { error: string };

export interface Outline {
  files: TraceFile[];
  open: ReadonlySet<number>;
  listings: ReadonlyMap<number, Listing>;
  /** Rows that the user has unfolded or folded, by key. */
  unfolded: ReadonlyMap<string, boolean>;
  /** Folds more to begin with, so that several ranks fit on the screen. */
  compact: boolean;
}

export const trackKey = (file: number, track: Track): string => `${file}/${track.first_lane}`;

export const holdsLane = (track: Track, lane: number): boolean =>
  lane >= track.first_lane && lane < track.first_lane + track.lanes;

export const laneTop = (row: TrackRow, lane: number): number =>
  row.top + TRACK_PADDING + Math.min(lane - row.track.first_lane, row.lanes - 1) * LANE_HEIGHT;

/** The device comes before the host, whose deep stacks would push it off the screen. */
function deviceFirst(tracks: Track[]): Track[] {
  const streams = new Set(tracks.filter((t) => t.kind === "stream").map((t) => t.name));
  const tier = ({ kind, name }: Track): number => {
    if (kind === "steps" || kind === "path") return 0;
    return kind === "idle" || streams.has(name) ? 1 : 2;
  };
  return [...tracks].sort((a, b) => tier(a) - tier(b));
}

function trackContent(track: Track, unfolded: boolean | undefined, compact: boolean) {
  // The outermost frames of a stack, such as <module> and main, are the same all along.
  const least = { thread: 3, samples: compact ? 1 : 6 }[track.kind as string] ?? 1;
  const most = { thread: compact ? least : 14, samples: compact ? 4 : 14, python: 4, marks: 1 }[
    track.kind as string
  ];
  const open = unfolded ?? track.lanes <= (most ?? Infinity);
  const lanes = open ? track.lanes : Math.min(track.lanes, least);
  return { type: "track", track, lanes, foldable: track.lanes > least } as const;
}

export function layOut({ files, open, listings, unfolded, compact }: Outline): Row[] {
  const rows: Row[] = [];
  let top = 0;
  for (const file of files) {
    const add = (key: string, height: number, content: Content): void => {
      rows.push({ key, file, top, height, ...content });
      top += height;
    };
    const isOpen = open.has(file.file);
    const listing = isOpen ? listings.get(file.file) : undefined;
    const note = listing ? ("error" in listing ? listing.error : "") : isOpen ? "Loading…" : "";
    add(`${file.file}`, FILE_HEIGHT, { type: "file", open: isOpen, note });
    if (!listing || "error" in listing) continue;

    for (const track of deviceFirst(listing.tracks.filter(({ lanes }) => lanes > 0))) {
      const key = trackKey(file.file, track);
      const content = trackContent(track, unfolded.get(key), compact);
      add(key, content.lanes * LANE_HEIGHT + 2 * TRACK_PADDING, content);
    }

    const count = listing.counters.length;
    if (count === 0) continue;
    const key = `${file.file}/counters`;
    const shown = unfolded.get(key) ?? !compact;
    add(key, HEADING_HEIGHT, { type: "counters", open: shown, count });
    for (const [index, counter] of shown ? listing.counters.entries() : []) {
      add(`${key}/${index}`, COUNTER_HEIGHT, { type: "counter", counter, index });
    }
  }
  return rows;
}

/** The lanes of a row that reach into the heights from `top` to `bottom`. */
export function lanesBetween(row: TrackRow, top: number, bottom: number): number[] {
  const origin = row.top + TRACK_PADDING;
  const first = Math.max(0, Math.floor((top - origin) / LANE_HEIGHT));
  const last = Math.min(row.lanes - 1, Math.floor((bottom - origin) / LANE_HEIGHT));
  return Array.from({ length: last - first + 1 }, (_, i) => row.track.first_lane + first + i);
}
