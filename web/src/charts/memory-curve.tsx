import { useState } from "preact/hooks";
import type { Run } from "../data/store";
import { useReply } from "../data/use-reply";
import { formatBytes, formatCell, formatDuration } from "../format";
import type { Category, Counter, TraceFile } from "../protocol";
import { select } from "../selection";
import { Message } from "../ui/status";
import { hideTip, showTip } from "../ui/tooltip";
import { colourOf, Legend } from "./stacked-bars";
import { byteTicks, ticks } from "./ticks";
import { useWidth } from "./use-width";

const HEIGHT = 250;
const [LEFT, TOP, BOTTOM] = [68, 18, HEIGHT - 22];
/** A shorter drag is a click. */
const DRAG_PIXELS = 4;

const SERIES: { kind: Counter["kind"]; label: string; category: Category }[] = [
  { kind: "reserved", label: "Reserved", category: "comm" },
  { kind: "allocated", label: "Allocated", category: "compute" },
];

/** From and to, on the aligned clock. */
export type Span = [number, number];

interface Props {
  run: Run;
  file: TraceFile;
  /** All the file's counters, of which those of `device` are drawn. */
  counters: Counter[];
  device: string;
  /** On the aligned clock. */
  peakAt?: number;
  /** An instant to mark in place of the peak. */
  chosenAt?: number;
  /** What to draw, in order and apart. The time between them is veiled. */
  spans: Span[];
}

/** Click to choose an instant, and drag to choose a time range. */
export function MemoryCurve({ run, file, counters, device, peakAt, chosenAt, spans }: Props) {
  const [box, boxWidth] = useWidth();
  const [drag, setDrag] = useState<[number, number] | null>(null);
  const width = Math.min(8192, Math.max(1, boxWidth - LEFT));
  const from = spans[0]?.[0] ?? file.start_ns;
  const to = Math.max(from + 1, spans.at(-1)?.[1] ?? file.end_ns);
  const series = SERIES.flatMap((style) => {
    const index = counters.findIndex((it) => it.kind === style.kind && it.device === device);
    const max = counters[index]?.max;
    return max ? [{ ...style, index, max }] : [];
  });
  const request = { run: run.name, file: file.file, from, to, width };
  const wanted = series.map((it) => it.index).join();
  const reply = useReply("slices", boxWidth && wanted ? { ...request, counters: wanted } : null);
  const samples = (index: number) =>
    reply.data?.counters.find((it) => it.counter === index)?.max ?? [];

  const top = Math.max(1, ...series.map((it) => it.max));
  const x = (time: number): number => LEFT + ((time - from) / (to - from)) * width;
  const y = (bytes: number): number => BOTTOM - (Math.max(0, bytes) / top) * (BOTTOM - TOP);
  const timeAt = (pixel: number): string =>
    String(Math.round(from + (pixel / width) * (to - from)));
  const outline = (values: (number | null)[]): string => {
    const stride = width / values.length;
    const first = values.findIndex((value) => value !== null);
    const steps = values.map((value, at) =>
      value === null ? "" : `V${y(value).toFixed(1)}H${LEFT + (at + 1) * stride}`,
    );
    return first < 0 ? "" : `M${LEFT + first * stride} ${y(values[first] ?? 0)}${steps.join("")}`;
  };
  const marked = chosenAt ?? peakAt ?? from;
  const gaps = spans.slice(1).map(([start], at): Span => [spans[at]?.[1] ?? start, start]);
  const isLate = x(marked) > LEFT + width / 2;

  const pixelOf = (event: PointerEvent): number => {
    const left = (box.current?.getBoundingClientRect().left ?? 0) + LEFT;
    return Math.min(width - 1, Math.max(0, Math.round(event.clientX - left)));
  };
  const onPointerDown = (event: PointerEvent): void => {
    if (event.button !== 0) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    setDrag([pixelOf(event), pixelOf(event)]);
  };
  const onPointerMove = (event: PointerEvent): void => {
    const pixel = pixelOf(event);
    if (drag) setDrag([drag[0], pixel]);
    showTip(
      {
        title: formatCell(Number(timeAt(pixel)), "instant"),
        lines: series.map((it) => [
          it.label,
          formatCell(samples(it.index)[pixel] ?? null, "bytes"),
          colourOf(it.category),
        ]),
      },
      event.clientX,
      event.clientY,
    );
  };
  const onPointerUp = (event: PointerEvent): void => {
    if (!drag) return;
    const [a, b] = [drag[0], pixelOf(event)];
    setDrag(null);
    if (Math.abs(a - b) < DRAG_PIXELS) select({ at: timeAt(b) }, true);
    else select({ from: timeAt(Math.min(a, b)), to: timeAt(Math.max(a, b)), at: undefined });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Escape") select({ at: undefined }, true);
    if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
    event.preventDefault();
    const pixel = x(marked) - LEFT + (event.key === "ArrowLeft" ? -width : width) / 100;
    select({ at: timeAt(Math.min(width, Math.max(0, pixel))) }, true);
  };

  return (
    <div class="chart" aria-busy={reply.loading}>
      {reply.error && <Message kind="error">{reply.error}</Message>}
      <div
        ref={box}
        class="memory-curve"
        role="slider"
        tabIndex={0}
        aria-label="Instant"
        aria-valuemin={from}
        aria-valuemax={to}
        aria-valuenow={marked}
        aria-valuetext={formatCell(marked, "instant")}
        onPointerDown={onPointerDown}
        onPointerMove={onPointerMove}
        onPointerUp={onPointerUp}
        onPointerCancel={() => setDrag(null)}
        onPointerLeave={hideTip}
        onKeyDown={onKeyDown}
      >
        <svg class="plot" height={HEIGHT} aria-hidden="true">
          {byteTicks(top, 6).map((tick) => (
            <g key={tick}>
              <path class="rule" d={`M${LEFT} ${y(tick)}h${width}`} />
              <text x={LEFT - 8} y={y(tick) + 4} text-anchor="end">
                {formatBytes(tick)}
              </text>
            </g>
          ))}
          {ticks(from, to - (to - from) / 30, width / 110).map((tick) => (
            <text key={tick} x={x(tick)} y={BOTTOM + 16} text-anchor="middle">
              {to - from > to / 10 ? formatDuration(tick) : formatCell(tick, "instant")}
            </text>
          ))}
          {series.map(({ kind, index, category }) => {
            const line = outline(samples(index));
            return (
              <g key={kind} data-series={kind}>
                {line && kind === "allocated" && (
                  <path
                    class="area"
                    d={`${line}V${BOTTOM}H${Number.parseFloat(line.slice(1))}`}
                    fill={colourOf(category)}
                  />
                )}
                <path class="curve" d={line} stroke={colourOf(category)} />
              </g>
            );
          })}
          {gaps.map(([start, end]) => (
            <rect
              key={start}
              class="veil"
              x={x(start)}
              y={TOP - 1}
              width={x(end) - x(start)}
              height={BOTTOM - TOP + 1}
            />
          ))}
          {(chosenAt ?? peakAt) !== undefined && marked >= from && marked <= to && (
            <g class="marker">
              <path d={`M${x(marked)} 2V${BOTTOM}`} />
              <text x={x(marked) + (isLate ? -6 : 6)} y={11} text-anchor={isLate ? "end" : "start"}>
                {chosenAt === undefined ? "Peak" : formatCell(chosenAt, "instant")}
              </text>
            </g>
          )}
          {drag && (
            <rect
              class="dragged"
              x={LEFT + Math.min(...drag)}
              y={TOP}
              width={Math.abs(drag[1] - drag[0])}
              height={BOTTOM - TOP}
            />
          )}
        </svg>
      </div>
      <Legend items={series} />
    </div>
  );
}
