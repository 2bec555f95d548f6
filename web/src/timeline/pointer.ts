import { gapAt, idleLanes, selectGap } from "./gaps";
import { hitAt, rowAt } from "./hit";
import type { TrackRow } from "./layout";
import type { Model } from "./model";
import type { Item } from "./slices";

const CLICK_PIXELS = 4;
const PIXELS_PER_LINE = 16;

export function pointIn(canvas: Element, event: MouseEvent): { x: number; y: number } {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** Follows a press until its release. `end` learns whether the pointer moved. */
export function drag(
  press: PointerEvent,
  move: (event: PointerEvent) => void,
  end: (moved: boolean) => void = () => {},
): void {
  const element = press.currentTarget as HTMLElement;
  const stop = new AbortController();
  const options = { signal: stop.signal };
  let moved = false;
  const onMove = (event: PointerEvent): void => {
    const distance = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
    moved ||= distance >= CLICK_PIXELS;
    if (moved) move(event);
  };
  const onEnd = (event: PointerEvent): void => {
    stop.abort();
    if (moved || event.type === "pointerup") end(moved);
  };
  element.setPointerCapture(press.pointerId);
  element.addEventListener("pointermove", onMove, options);
  element.addEventListener("pointerup", onEnd, options);
  element.addEventListener("pointercancel", onEnd, options);
}

/** The lanes that tell which device a click finds idle. None if it is not on idle time. */
function lanesOfGap(model: Model, row: TrackRow, item?: Item): number[] {
  const { kind, first_lane } = row.track;
  if (kind === "idle" || (kind === "stream" && !item)) return [first_lane];
  return kind === "path" && item?.label.category === "idle" ? idleLanes(model, row.file.file) : [];
}

let clicks = 0;

async function click(model: Model, point: { x: number; y: number }): Promise<void> {
  const turn = ++clicks;
  const [row, hit] = [rowAt(model, point.y), hitAt(model, point)];
  const item = hit && "item" in hit ? hit.item : undefined;
  if (row?.type === "track") {
    const { file } = row.file;
    const instant = model.scale.value.instant(point.x);
    const span = item ?? { from: instant, to: instant };
    const gap = await gapAt(model, file, lanesOfGap(model, row, item), span);
    if (turn !== clicks) return;
    if (gap) return selectGap(model, gap);
    if (item && item.id >= 0) return model.pick(file, item.id, "stay");
  }
  // An inferred step is no event, but its time can be summed.
  model.unpick();
  model.setRange(item ?? null);
}

/** The mouse on the axis, or on the tracks, where a click also selects. */
export function pointerHandlers(model: Model, onTracks: boolean) {
  const pointOf = (event: MouseEvent) => {
    const point = pointIn(event.currentTarget as Element, event);
    return onTracks ? point : { x: point.x, y: -Infinity };
  };

  function pan(press: PointerEvent): void {
    let last = press;
    drag(press, (event) => {
      model.pan(last.clientX - event.clientX);
      model.scrollTop.value = Math.max(0, model.scrollTop.value + last.clientY - event.clientY);
      last = event;
    });
  }

  function selectRange(press: PointerEvent): void {
    const point = pointOf(press);
    const start = model.scale.value.instant(point.x);
    const move = (event: PointerEvent): void => {
      const x = Math.max(0, Math.min(model.width.value, pointOf(event).x));
      const end = model.scale.value.instant(x);
      model.draft.value = { from: Math.min(start, end), to: Math.max(start, end) };
    };
    drag(press, move, (moved) => {
      if (!moved) return void click(model, point).catch(model.fail);
      model.unpick();
      model.setRange(model.draft.value);
      model.draft.value = null;
    });
  }

  return {
    onPointerDown(event: PointerEvent): void {
      if (event.shiftKey || event.button === 1 || event.pointerType === "touch") pan(event);
      else if (event.button === 0) selectRange(event);
    },
    onPointerMove(event: PointerEvent): void {
      model.pointer.value = pointOf(event);
    },
    onPointerLeave(): void {
      model.pointer.value = null;
    },
    onDblClick(event: MouseEvent): void {
      const hit = hitAt(model, pointOf(event));
      if (hit && "item" in hit) model.fit(hit.item);
    },
    onWheel(event: WheelEvent): void {
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
      const [across, down] = [event.deltaX * unit, event.deltaY * unit];
      model.pointer.value = pointOf(event);
      // A pinch arrives as a wheel with Ctrl, in far smaller steps than a mouse's.
      if (event.ctrlKey || event.metaKey)
        model.zoom(Math.exp(Math.max(-30, Math.min(30, down)) / 100));
      else if (Math.abs(across) > Math.abs(down)) model.pan(across);
      else if (event.shiftKey) model.pan(down);
      else return;
      event.preventDefault();
    },
  };
}

/** Safari reports a pinch with events of its own. Returns the function that stops listening. */
export function followPinch(element: Element, model: Model): () => void {
  const stop = new AbortController();
  let last = 1;
  const follow = (event: Event): void => {
    const { scale } = event as Event & { scale: number };
    if (event.type === "gesturechange") model.zoom(last / scale);
    last = scale;
    event.preventDefault();
  };
  for (const type of ["gesturestart", "gesturechange"]) {
    element.addEventListener(type, follow, { signal: stop.signal });
  }
  return () => stop.abort();
}
