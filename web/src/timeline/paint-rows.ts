import type { Painter } from "./canvas";
import { type CounterRow, LANE_HEIGHT, laneTop } from "./layout";
import { type Model, spanOfFile } from "./model";
import { type CounterData, itemsOf, type LaneData } from "./slices";
import { lengthOf, type Scale } from "./span";
import { ticksOf } from "./ticks";

const DIMMED = 0.16;
const GHOST = 0.2;
const LEAST_FILL = 2;

/**
 * What is too narrow to draw becomes a bar as high as its pixels are busy, over a faint one of full
 * height. So a mostly idle pixel looks idle, and yet no event goes unseen.
 */
export function paintLane(
  painter: Painter,
  data: LaneData,
  scale: Scale,
  place: { top: number; height: number; dimOffPath?: boolean; unnamed?: boolean },
): void {
  const { top, height, dimOffPath, unnamed } = place;
  for (const item of itemsOf(data)) {
    const [left, right] = [scale.x(item.from), scale.x(item.to)];
    if (right < 0 || left > scale.width) continue;
    const { fill, ink } = painter.palette.categories[item.label.category];
    const dimmed = dimOffPath && !item.critical;
    const alpha = dimmed ? DIMMED : 1;
    const width = right - left;
    if (item.count > 1 || width < 1) {
      const filled = Math.max(LEAST_FILL, height * item.busy * Math.min(1, width));
      painter.box(left, right, top, height - filled, fill, alpha * GHOST);
      painter.box(left, right, top + height - filled, filled, fill, alpha);
      continue;
    }
    // A paler edge tells neighbours of one colour apart. A gap would pass for idle time.
    const edge = width > 4 ? right - 1 : right;
    painter.box(left, edge, top, height, fill, alpha);
    if (edge < right) painter.box(edge, right, top, height, fill, alpha / 2);
    const start = Math.max(left, 0) + 4;
    const room = Math.min(right, scale.width) - start - 3;
    if (room > 16 && !unnamed) {
      const colour = dimmed ? painter.palette.muted : ink;
      painter.text(item.label.name, start, top + height / 2 + 0.5, colour, room, dimmed ? 0.7 : 1);
    }
  }
}

function paintCounter(painter: Painter, row: CounterRow, data: CounterData, scale: Scale): void {
  const { counter } = row;
  const { palette } = painter;
  const category =
    counter.kind === "queue" ? "runtime" : counter.kind === "bandwidth" ? "copy" : "operator";
  const { fill } = palette.categories[category];
  const bottom = row.top + row.height - 2;
  const heightOf = (value: number) => (Math.max(0, value) / (counter.max || 1)) * (row.height - 6);
  const bucket = lengthOf(data) / data.max.length;
  const end = scale.x(row.file.end_ns);
  for (let first = 0, next = 1; first < data.max.length; first = next++) {
    const [least, most] = [data.min[first], data.max[first]];
    while (next < data.max.length && data.max[next] === most && data.min[next] === least) next++;
    const left = scale.x(data.from + first * bucket);
    if (!most || left > end) continue;
    const right = Math.min(end, scale.x(data.from + next * bucket));
    const [low, high] = [heightOf(least ?? 0), heightOf(most)];
    painter.box(left, right, bottom - low, low, fill, 0.3);
    painter.box(left, right, bottom - high - 1, high - low + 1, fill, 0.9);
  }
}

/** Draws in the coordinates of the rows, which the caller has scrolled. */
export function paintRows(painter: Painter, model: Model): void {
  const { palette, width } = painter;
  const scale = model.scale.value;
  const rows = model.visibleRows.value;
  const [top, last] = [model.scrollTop.value, rows.at(-1)];
  for (const { x } of ticksOf(scale)) {
    painter.box(x, x, top, last ? last.top + last.height - top : 0, palette.border, 0.5);
  }
  for (const row of rows) {
    const { file } = row.file;
    if (row.type === "file") {
      painter.box(0, width, row.top, row.height, palette.bg);
      if (!row.open) {
        const { from, to } = spanOfFile(row.file);
        painter.box(scale.x(from), scale.x(to), row.top + row.height - 4, 2, palette.muted, 0.25);
      }
    } else if (row.type === "track") {
      const { kind } = row.track;
      const dimOffPath = model.showPath.value && kind !== "steps" && kind !== "path";
      for (const lane of model.visibleLanes(row)) {
        const data = model.slices.lane(file, lane);
        const place = { top: laneTop(row, lane), height: LANE_HEIGHT - 1, dimOffPath };
        if (data) paintLane(painter, data, scale, place);
      }
    } else if (row.type === "counter") {
      const data = model.slices.counter(file, row.index);
      if (data) paintCounter(painter, row, data, scale);
    }
    painter.box(0, width, row.top + row.height - 1, 1, palette.border, 0.6);
  }
}
