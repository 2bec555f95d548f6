import { formatDuration } from "../format";
import { type Painter, useCanvas } from "./canvas";
import type { Model } from "./model";
import { paintSpan } from "./paint-selection";
import { pointerHandlers } from "./pointer";
import { lengthOf, overlaps, type Scale, type Span } from "./span";
import { ticksOf } from "./ticks";

const HEIGHT = 24;

function paintMeasure(painter: Painter, scale: Scale, span: Span, colour: string): void {
  if (!overlaps(span, scale.span)) return;
  const label = formatDuration(Math.round(lengthOf(span)));
  const half = painter.measure(label) / 2;
  const middle = (Math.max(0, scale.x(span.from)) + Math.min(scale.width, scale.x(span.to))) / 2;
  // Clears the ticks' labels beside it, which would otherwise show in part.
  for (const tick of ticksOf(scale)) {
    const [left, right] = [tick.x + 4, tick.x + 6 + painter.measure(tick.label)];
    if (left < middle + half + 6 && right > middle - half - 6)
      painter.box(left, right, 0, HEIGHT, painter.palette.panel);
  }
  paintSpan(painter, scale, span, colour);
  painter.box(middle - half - 6, middle + half + 6, 4, HEIGHT - 8, colour);
  painter.text(label, middle - half, HEIGHT / 2, painter.palette.panel);
}

export function Axis({ model }: { model: Model }) {
  const canvas = useCanvas(
    () => [model.width.value, HEIGHT],
    (painter) => {
      const { palette } = painter;
      const scale = model.scale.value;
      for (const { x, label } of ticksOf(scale)) {
        painter.box(x, x, 6, HEIGHT - 6, palette.border);
        if (x + 5 + painter.measure(label) < scale.width) {
          painter.text(label, x + 5, HEIGHT / 2, palette.muted);
        }
      }
      for (const mark of model.marks.value) paintMeasure(painter, scale, mark, palette.muted);
      const range = model.draft.value ?? model.range.value;
      if (range) paintMeasure(painter, scale, range, palette.accent);
    },
  );
  const inView = Math.min(lengthOf(model.view.value), lengthOf(model.extent.value));
  return (
    <div class="tl-strip">
      <div class="tl-gutter">
        In view <b class="tl-span">{formatDuration(Math.round(inView))}</b>
      </div>
      <canvas ref={canvas} class="tl-axis" {...pointerHandlers(model, false)} />
    </div>
  );
}
