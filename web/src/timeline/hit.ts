// What is under the pointer.
import { type CounterRow, lanesBetween, type Row, type TrackRow } from "./layout";
import type { Model } from "./model";
import { type Item, itemsOf } from "./slices";
import { lengthOf } from "./span";

const REACH_PIXELS = 3;

export type Hit = { row: TrackRow; item: Item } | { row: CounterRow; value: number };

export function rowAt(model: Model, screenY: number): Row | undefined {
  const y = screenY + model.scrollTop.value;
  return model.visibleRows.value.find(({ top, height }) => y >= top && y < top + height);
}

export function hitAt(model: Model, point: { x: number; y: number }): Hit | null {
  const y = point.y + model.scrollTop.value;
  const row = rowAt(model, point.y);
  const scale = model.scale.value;
  const instant = scale.instant(point.x);

  if (row?.type === "counter") {
    const data = model.slices.counter(row.file.file, row.index);
    const value = data?.max[Math.floor(((instant - data.from) / lengthOf(data)) * data.max.length)];
    return typeof value === "number" ? { row, value } : null;
  }
  if (row?.type !== "track") return null;
  const data = model.slices.lane(row.file.file, lanesBetween(row, y, y)[0] ?? -1);
  let nearest: Hit | null = null;
  let reach = REACH_PIXELS * scale.nsPerPixel;
  for (const item of data ? itemsOf(data) : []) {
    const distance = Math.max(item.from - instant, instant - item.to, 0);
    if (distance <= reach) [nearest, reach] = [{ row, item }, distance];
  }
  return nearest;
}
