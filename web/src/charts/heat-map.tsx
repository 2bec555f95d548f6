import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatDuration } from "../format";
import { hideTip, showTip } from "../ui/tooltip";
import { type Heat, type Layout, LEFT, LINE, layOut, type Place, paint, RAMP } from "./heat-canvas";
import { useWidth } from "./use-width";

function Labels({ heat, layout }: { heat: Heat; layout: Layout }) {
  const widest = heat.columns.reduce((most, label) => Math.max(most, label.length), 0) * 7 + 12;
  const columnStride = 2 ** Math.max(0, Math.ceil(Math.log2(widest / layout.cellWidth)));
  const rowStride = Math.ceil(LINE / layout.cellHeight);
  const indent = columnStride === 1 ? layout.cellWidth / 2 : 0;
  return (
    <>
      {heat.columns.map(
        (label, column) =>
          column % columnStride === 0 && (
            <text
              key={label}
              x={layout.x(column) + indent}
              y={layout.y(column, 0) - 6}
              text-anchor={indent ? "middle" : "start"}
            >
              {label}
            </text>
          ),
      )}
      {Array.from({ length: layout.bands }, (_, band) =>
        heat.rows.map(
          (label, row) =>
            row % rowStride === 0 && (
              <text
                key={label}
                x={LEFT - 8}
                y={layout.y(band * layout.perBand, row + 0.5) + 4}
                text-anchor="end"
              >
                {label}
              </text>
            ),
        ),
      )}
    </>
  );
}

const MOVES: Record<string, Place> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export function HeatMap({ heat, measure }: { heat: Heat; measure: string }) {
  const [box, width] = useWidth();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [cursor, setCursor] = useState<Place | null>(null);
  const layout = layOut(heat, width || 1000);
  const values = heat.cells.flat().flatMap((cell) => (cell ? [cell.value] : []));
  const lowest = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  const highest = values.reduce((a, b) => Math.max(a, b), lowest);
  // A scale that spanned only the noise would make a healthy job look alarming.
  const [least, most] = [lowest, Math.max(highest, lowest * 1.2)];
  useLayoutEffect(() => {
    if (canvas.current) paint(canvas.current, heat, layout, least, most);
  }, [heat, width]);

  const cellAt = (place: Place | null) => (place ? heat.cells[place[1]]?.[place[0]] : undefined);
  const point = (place: Place | null): void => {
    const corner = canvas.current?.getBoundingClientRect();
    const [column, row] = [heat.columns[place?.[0] ?? -1], heat.rows[place?.[1] ?? -1]];
    const isInside = place && corner && column && row;
    setCursor(isInside ? place : null);
    if (!isInside) {
      hideTip();
      return;
    }
    const cell = cellAt(place);
    showTip(
      { title: `${column}, ${row}`, lines: [[measure, cell ? formatDuration(cell.value) : "–"]] },
      corner.left + layout.x(place[0]) + layout.cellWidth / 2,
      corner.top + layout.y(...place) + layout.cellHeight / 2,
    );
  };
  const open = (): void => {
    const href = cellAt(cursor)?.link();
    if (href) location.hash = href;
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter") open();
    const move = MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    const next: Place = cursor ? [cursor[0] + move[0], cursor[1] + move[1]] : [0, 0];
    if (heat.columns[next[0]] && heat.rows[next[1]]) point(next);
  };
  return (
    <div class="chart">
      <div class="heat-map" ref={box}>
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label={`${measure} by rank and step. Arrow keys move, and Enter opens the timeline.`}
          style={{ height: `${layout.height}px` }}
          onMouseMove={(event) => point(layout.placeAt(event.offsetX, event.offsetY))}
          onMouseLeave={() => point(null)}
          onBlur={() => point(null)}
          onClick={open}
          onKeyDown={onKeyDown}
        />
        <svg class="plot" aria-hidden="true">
          <Labels heat={heat} layout={layout} />
          {cursor && (
            <rect
              class="heat-cursor"
              x={layout.x(cursor[0])}
              y={layout.y(...cursor)}
              width={layout.cellWidth}
              height={layout.cellHeight}
            />
          )}
        </svg>
      </div>
      {highest > lowest && (
        <div class="legend heat-scale">
          {formatDuration(least)}
          <i
            style={{ background: `linear-gradient(to right, ${RAMP.map((rgb) => `rgb(${rgb})`)})` }}
          />
          {formatDuration(most)}
        </div>
      )}
    </div>
  );
}
