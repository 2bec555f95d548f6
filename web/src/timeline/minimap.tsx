import { useComputed, useSignalEffect } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { formatDuration } from "../format";
import type { Track } from "../protocol";
import { useCanvas } from "./canvas";
import type { Model } from "./model";
import { paintLane } from "./paint-rows";
import { drag, pointIn } from "./pointer";
import { SliceStore } from "./slices";
import { centred, lengthOf, Scale } from "./span";

const HEIGHT = 38;

/** The first open file's steps, over its busiest stream or, without one, its busiest thread. */
function lanesOf(model: Model): { file: number; steps?: number; work?: number } {
  const file = model.openFiles.value[0]?.file ?? -1;
  const listing = model.listings.value.get(file);
  const tracks = listing && "tracks" in listing ? listing.tracks : [];
  const busiest = (kind: Track["kind"]): number | undefined =>
    tracks.filter((t) => t.kind === kind && t.lanes > 0).sort((a, b) => b.events - a.events)[0]
      ?.first_lane;
  return { file, steps: busiest("steps"), work: busiest("stream") ?? busiest("thread") };
}

export function Minimap({ model }: { model: Model }) {
  const store = useMemo(() => new SliceStore(model.run.name, model.fail), [model]);
  const scale = useComputed(() => new Scale(model.bounds.value, model.width.value));
  const lanes = useComputed(() => lanesOf(model));

  useSignalEffect(() => {
    const { file, steps, work } = lanes.value;
    const need = { lanes: [steps, work].filter((lane) => lane !== undefined), counters: [] };
    if (scale.value.width > 0) store.want(new Map([[file, need]]), scale.value);
  });

  const canvas = useCanvas(
    () => [model.width.value, HEIGHT],
    (painter) => {
      const { palette, width } = painter;
      const { file, steps = -1, work = -1 } = lanes.value;
      const [above, below] = [store.lane(file, steps), store.lane(file, work)];
      if (above) paintLane(painter, above, scale.value, { top: 4, height: 15 });
      if (below) {
        const place = above ? { top: 21, height: 13 } : { top: 4, height: 30 };
        paintLane(painter, below, scale.value, { ...place, unnamed: true });
      }
      const left = scale.value.x(model.view.value.from);
      const right = Math.max(left + 1, scale.value.x(model.view.value.to)) - 1;
      painter.box(-1, left, 0, HEIGHT, palette.panel, 0.4);
      painter.box(right, width, 0, HEIGHT, palette.panel, 0.4);
      for (const x of [left, right]) painter.box(x, x + 1, 0, HEIGHT, palette.accent);
      for (const y of [0, HEIGHT - 2]) painter.box(left, right + 1, y, 2, palette.accent);
    },
  );

  // Dragging the frame moves it, dragging elsewhere draws a new one, and a click centres it.
  function press(event: PointerEvent): void {
    const element = event.currentTarget as Element;
    const instantOf = (at: PointerEvent) => scale.value.instant(pointIn(element, at).x);
    const [start, view] = [instantOf(event), model.view.value];
    const reach = 3 * scale.value.nsPerPixel;
    const zoomedIn = lengthOf(view) < 0.95 * lengthOf(model.bounds.value);
    const onFrame = zoomedIn && start > view.from - reach && start < view.to + reach;
    const move = (at: PointerEvent): void => {
      const end = instantOf(at);
      if (onFrame) model.show({ from: view.from + end - start, to: view.to + end - start });
      else model.show({ from: Math.min(start, end), to: Math.max(start, end) });
    };
    drag(event, move, (moved) => moved || model.show(centred(view, start)));
  }

  const whole = model.extent.value;
  return (
    <div class="tl-strip">
      <div class="tl-gutter">
        Whole trace {model.openFiles.value.length > 0 && <b>{formatDuration(lengthOf(whole))}</b>}
      </div>
      <canvas ref={canvas} class="tl-minimap" onPointerDown={press} />
    </div>
  );
}
