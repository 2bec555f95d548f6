// The scrolling tracks: one canvas the size of the screen stays put while a spacer scrolls.
import { useComputed, useSignalEffect } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useCanvas } from "./canvas";
import { JobPath } from "./job-path";
import { Labels } from "./labels";
import type { Model } from "./model";
import { paintRows } from "./paint-rows";
import { paintPicked, paintSpan } from "./paint-selection";
import { paintTies } from "./paint-ties";
import { PathBar } from "./path-bar";
import { followPinch, pointerHandlers } from "./pointer";
import { Ties } from "./ties";
import { Tooltip } from "./tooltip";
import "./ties.css";

function Scroller({ model, path, ties }: { model: Model; path: JobPath; ties: Ties }) {
  const scroller = useRef<HTMLDivElement>(null);
  const plot = useRef<HTMLDivElement>(null);
  const total = useComputed(() => model.rows.value.reduce((sum, row) => sum + row.height, 0));

  useLayoutEffect(() => {
    const [outer, inner] = [scroller.current, plot.current];
    if (!outer || !inner) return;
    const observer = new ResizeObserver(() => {
      model.width.value = inner.clientWidth;
      model.height.value = outer.clientHeight;
      // The panel below may just have opened over the selected event.
      model.scrollToPicked();
    });
    observer.observe(outer);
    const stopPinch = followPinch(inner, model);
    return () => {
      observer.disconnect();
      stopPinch();
    };
  }, [model]);

  useSignalEffect(() => {
    const top = Math.min(model.scrollTop.value, Math.max(0, total.value - model.height.value));
    const element = scroller.current;
    if (element && Math.abs(element.scrollTop - top) >= 1) element.scrollTop = top;
    model.scrollTop.value = top;
  });

  const canvas = useCanvas(
    () => [model.width.value, model.height.value],
    (painter) => {
      const { context, palette } = painter;
      const [scale, top] = [model.scale.value, painter.snap(model.scrollTop.value)];
      context.translate(0, -top);
      paintRows(painter, model);
      paintTies(painter, model, path, ties);
      paintPicked(painter, model);
      context.translate(0, top);
      for (const mark of model.marks.value) paintSpan(painter, scale, mark, palette.muted);
      const range = model.draft.value ?? model.range.value;
      if (range) paintSpan(painter, scale, range, palette.accent);
    },
  );

  return (
    <div
      ref={scroller}
      class="tl-scroller"
      onScroll={(event) => {
        model.scrollTop.value = event.currentTarget.scrollTop;
      }}
    >
      <div style={{ height: Math.max(total.value, model.height.value) }}>
        <div class="tl-screen" style={{ height: model.height.value }}>
          <div ref={plot} class="tl-plot">
            <canvas
              ref={canvas}
              class="tl-tracks"
              tabIndex={0}
              aria-label="Events over time. Press ? for the keys."
              aria-busy={model.slices.busy}
              {...pointerHandlers(model, true)}
            />
            <Tooltip model={model} />
          </div>
          <Labels model={model} />
        </div>
      </div>
    </div>
  );
}

export function TrackList({ model }: { model: Model }) {
  const path = useMemo(() => new JobPath(model), [model]);
  const ties = useMemo(() => new Ties(model), [model]);
  useLayoutEffect(() => path.follow(), [path]);
  useLayoutEffect(() => ties.follow(), [ties]);
  return (
    <>
      <Scroller model={model} path={path} ties={ties} />
      <PathBar model={model} path={path} />
    </>
  );
}
