// Step time, its parts and memory, one above the other, against the step's number.
import { useState } from "preact/hooks";
import { colourOf, Legend } from "../../charts/stacked-bars";
import { byteTicks, ticks } from "../../charts/ticks";
import { useWidth } from "../../charts/use-width";
import { report } from "../../data/report";
import { formatBytes, formatCount, formatDuration } from "../../format";
import type { HistoryPoint } from "../../protocol";
import { hideTip, showTip, type Tip } from "../../ui/tooltip";
import { ceilingOf, HISTORY_PARTS, lastStepOf, stepsName, utcText } from "./points";

const LEFT = 58;
const HEADING = 26;
const AXIS = 22;
const LEAST_DRAG = 5;

type Read = (point: HistoryPoint) => number | null | undefined;

interface Panel {
  title: string;
  height: number;
  lines: { read: Read; colour: string }[];
  /** Whether the range of each point's steps is drawn behind the line. */
  hasRange?: boolean;
  isBytes?: boolean;
}

function valuesOf(points: HistoryPoint[], read: Read): number[] {
  return points.flatMap((point) => read(point) ?? []);
}

function partsShown(points: HistoryPoint[]) {
  const parts = HISTORY_PARTS.map((part, at) => ({
    ...part,
    read: (point: HistoryPoint) => point.parts[at],
    colour: colourOf(part.category),
  }));
  return parts.filter((part) => points.some(part.read));
}

function panelsOf(points: HistoryPoint[]): Panel[] {
  const mean = { read: (point: HistoryPoint) => point.duration_ns, colour: "var(--accent)" };
  const memory = { read: (point: HistoryPoint) => point.memory_bytes, colour: "var(--muted)" };
  const panels: Panel[] = [
    { title: "Step time", height: 190, lines: [mean], hasRange: true },
    { title: "Its parts, on the host", height: 120, lines: partsShown(points) },
    { title: "The process's memory", height: 80, lines: [memory], isBytes: true },
  ];
  return panels.filter((panel) => panel.lines.some(({ read }) => points.some(read)));
}

interface PlotProps {
  panel: Panel;
  points: HistoryPoint[];
  x: (step: number) => number;
  right: number;
}

function Plot({ panel, points, x, right }: PlotProps) {
  const { height, lines, hasRange, isBytes } = panel;
  const longest: Read = (point) => point.max_ns ?? point.duration_ns;
  const extremes = hasRange ? valuesOf(points, longest) : [];
  const highs = points.map((point) => Math.max(...lines.map(({ read }) => read(point) ?? 0)));
  const top = isBytes ? Math.max(...highs) * 1.05 : ceilingOf(highs, extremes);
  const y = (value: number): number => height * (1 - Math.min(1, value / top));
  const middle = (point: HistoryPoint): number => x(point.step + point.steps / 2);
  const curve = (read: Read): string =>
    points
      .map((point, at) => {
        const [value, before] = [read(point), points[at - 1]];
        if (typeof value !== "number") return "";
        const move = before && typeof read(before) === "number" ? "L" : "M";
        return `${move}${middle(point).toFixed(1)},${y(value).toFixed(1)}h0`;
      })
      .join("");
  const range = (point: HistoryPoint): string =>
    point.min_ns === null || point.max_ns === null
      ? ""
      : `M${x(point.step)},${y(point.min_ns)}H${x(lastStepOf(point) + 1)}V${y(point.max_ns)}H${x(point.step)}z`;
  const beyond = points.filter((_, at) => (extremes[at] ?? highs[at] ?? 0) > top);
  return (
    <>
      <text class="history-heading" x={LEFT} y={-9}>
        {panel.title}
        {beyond.length > 0 && <tspan> ▲ is off the scale</tspan>}
      </text>
      {(isBytes ? byteTicks(top, 3) : ticks(0, top, height / 40)).map((tick) => (
        <g key={tick}>
          <path class="rule" d={`M${LEFT},${y(tick)}H${right}`} />
          <text x={LEFT - 8} y={y(tick) + 4} text-anchor="end">
            {isBytes ? formatBytes(tick) : formatDuration(tick)}
          </text>
        </g>
      ))}
      {hasRange && <path class="history-range" d={points.map(range).join("")} />}
      {lines.map(({ read, colour }) => (
        <path key={colour} class="curve" stroke-linecap="round" stroke={colour} d={curve(read)} />
      ))}
      <path class="history-beyond" d={beyond.map((it) => `M${middle(it)},-5l4,7h-8z`).join("")} />
    </>
  );
}

function tipOf(point: HistoryPoint): Tip {
  const lines: NonNullable<Tip["lines"]> = [
    [point.steps > 1 ? "Mean step" : "Step time", formatDuration(point.duration_ns)],
  ];
  if (point.steps > 1 && point.max_ns !== null)
    lines.push([`Slowest, step ${point.slowest_step}`, formatDuration(point.max_ns)]);
  for (const { label, read, colour } of partsShown([point]))
    lines.push([label, formatDuration(read(point) ?? 0), colour]);
  if (point.memory_bytes !== null) lines.push(["Memory", formatBytes(point.memory_bytes)]);
  const trace = point.trace ? " Click to open its trace." : " No trace covers it.";
  return {
    title: stepsName(point),
    text: `${utcText(point.time_ms)}.${report ? "" : trace}`,
    lines,
  };
}

interface Props {
  /** At least one. */
  points: HistoryPoint[];
  onOpen: (point: HistoryPoint) => void;
  onZoom: (first: number, last: number) => void;
}

export function HistoryChart({ points, onOpen, onZoom }: Props) {
  const [box, width] = useWidth();
  const [cursor, setCursor] = useState<number | null>(null);
  const [drag, setDrag] = useState<[from: number, to: number] | null>(null);
  const right = Math.max(width, 200) - 2;
  const first = points[0]?.step ?? 0;
  const end = points.reduce((most, point) => Math.max(most, lastStepOf(point) + 1), first + 1);
  const x = (step: number): number => LEFT + ((step - first) / (end - first)) * (right - LEFT);
  const panels = panelsOf(points);
  const topOf = (index: number): number =>
    panels.slice(0, index).reduce((sum, panel) => sum + panel.height + HEADING + 10, HEADING);
  const bottom = topOf(panels.length) - HEADING - 10;
  const centre = (point: HistoryPoint): number => x(point.step + point.steps / 2);
  const distance = (point: HistoryPoint, at: number): number =>
    Math.max(0, x(point.step) - at, at - x(lastStepOf(point) + 1));
  const nearest = (among: HistoryPoint[], at: number): HistoryPoint | undefined =>
    among.reduce<HistoryPoint | undefined>(
      (best, point) => (best && distance(best, at) <= distance(point, at) ? best : point),
      undefined,
    );
  const traced = points.filter((point) => point.trace);
  // A trace's mark is wider than its steps, which may be less than a pixel.
  const pointAt = (at: number): HistoryPoint | undefined => {
    const [marked, any] = [nearest(traced, at), nearest(points, at)];
    return marked && distance(marked, at) <= 2 ? marked : any;
  };
  const corner = () => box.current?.getBoundingClientRect() ?? { left: 0, top: 0 };
  const placeOf = (event: MouseEvent): number =>
    Math.max(LEFT, Math.min(right, event.clientX - corner().left));
  const current = points.find((point) => point.step === cursor);
  const show = (point: HistoryPoint | undefined, y = corner().top + HEADING): void => {
    setCursor(point?.step ?? null);
    if (point) showTip(tipOf(point), corner().left + centre(point), y);
    else hideTip();
  };
  const onPointerUp = (event: PointerEvent): void => {
    if (!drag) return;
    setDrag(null);
    const at = placeOf(event);
    const [from, to] = [Math.min(drag[0], at), Math.max(drag[0], at)];
    const [left, last, clicked] = [nearest(points, from), nearest(points, to), pointAt(at)];
    if (to - from >= LEAST_DRAG && left && last) onZoom(left.step, lastStepOf(last));
    else if (clicked) onOpen(clicked);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const at = current ? points.indexOf(current) : -1;
    const moves: Record<string, number> = {
      ArrowLeft: Math.max(0, at - 1),
      ArrowRight: Math.min(points.length - 1, at + 1),
      Home: 0,
      End: points.length - 1,
    };
    if (event.key === "Enter" && current) onOpen(current);
    const next = points[moves[event.key] ?? -1];
    if (!next) return;
    event.preventDefault();
    show(next);
  };
  return (
    <div class="chart">
      <div ref={box}>
        <svg
          class="plot history-plot"
          height={bottom + AXIS}
          role="application"
          tabindex={0}
          aria-label="Step time over the job. Arrow keys move, and Enter opens the trace."
          onPointerDown={(event) => event.button === 0 && setDrag([placeOf(event), placeOf(event)])}
          onPointerMove={(event) => {
            if (drag) setDrag([drag[0], placeOf(event)]);
            show(pointAt(placeOf(event)), event.clientY);
          }}
          onPointerUp={onPointerUp}
          onPointerLeave={(event) => {
            if (drag && Math.abs(drag[1] - drag[0]) >= LEAST_DRAG) onPointerUp(event);
            setDrag(null);
            show(undefined);
          }}
          onBlur={() => show(undefined)}
          onKeyDown={onKeyDown}
        >
          <path
            class="history-traced"
            d={traced
              .map((point) => {
                const half = Math.max(2, (x(lastStepOf(point) + 1) - x(point.step)) / 2);
                return `M${centre(point) - half},${HEADING}h${2 * half}V${bottom}h${-2 * half}z`;
              })
              .join("")}
          />
          {panels.map((panel, index) => (
            <g key={panel.title} transform={`translate(0 ${topOf(index)})`}>
              <Plot panel={panel} points={points} x={x} right={right} />
            </g>
          ))}
          <text x={LEFT - 8} y={bottom + 16} text-anchor="end">
            step
          </text>
          {ticks(first, end - 1, (right - LEFT) / 110).map((step) => (
            <text
              key={step}
              x={x(step + 0.5)}
              y={bottom + 16}
              text-anchor={x(step) > right - 30 ? "end" : x(step) < LEFT + 20 ? "start" : "middle"}
            >
              {formatCount(step)}
            </text>
          ))}
          {drag && (
            <path class="dragged" d={`M${drag[0]},${HEADING}H${drag[1]}V${bottom}H${drag[0]}z`} />
          )}
          {current && (
            <path class="history-cursor" d={`M${centre(current)},${HEADING}V${bottom}`} />
          )}
        </svg>
      </div>
      <div class="history-legend">
        <Legend items={partsShown(points)} />
        <ul class="legend">
          {points.some((point) => point.steps > 1) && (
            <li>
              <i class="swatch history-range" />
              Fastest to slowest step
            </li>
          )}
          {traced.length > 0 && (
            <li>
              <i class="swatch history-traced" />
              Has a trace
            </li>
          )}
        </ul>
      </div>
    </div>
  );
}
