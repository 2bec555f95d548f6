import { useEffect, useState } from "preact/hooks";
import { numberIn, type Row, textIn } from "../data/rows";
import { formatCell, formatCount } from "../format";
import type { Category, Unit } from "../protocol";
import { hideTip, showTip, type Tip } from "../ui/tooltip";
import { colourOf, Legend } from "./stacked-bars";
import { useWidth } from "./use-width";

const HEIGHT = 330;
const MARGIN = { left: 92, right: 12, top: 10, bottom: 40 };

const COLOURS: Record<string, Category> = {
  matmul: "compute",
  convolution: "operator",
  attention: "sync",
  normalization: "runtime",
  elementwise: "comm",
  reduction: "copy",
};

const FACTS: [string, string, Unit][] = [
  ["Time", "total_ns", "duration"],
  ["Calls", "calls", "count"],
  ["Type", "dtype", "text"],
  ["Rate", "flops_per_s", "flop_rate"],
  ["FLOP per byte", "intensity", "number"],
  ["Bound by", "bound", "text"],
  ["Efficiency", "efficiency", "share"],
];

function tipOf(row: Row): Tip {
  return {
    title: textIn(row, "name"),
    text: textIn(row, "shape"),
    lines: FACTS.map(([label, column, unit]) => [label, formatCell(row[column] ?? null, unit)]),
  };
}

/** A logarithmic axis over whole powers of ten. */
function logAxis(values: number[], start: number, end: number) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.2));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.2));
  return {
    least: 10 ** low,
    ticks: Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at)),
    at: (value: number) => start + ((Math.log10(value) - low) / (high - low)) * (end - start),
  };
}

export function isPlottable(row: Row): boolean {
  return Boolean(numberIn(row, "intensity") && numberIn(row, "flops_per_s"));
}

interface Dot {
  row: Row;
  cx: number;
  cy: number;
  r: number;
}

/** Dots overlap, and whichever is drawn last may hide another's very centre. The nearest is meant. */
function dotAt(dots: Dot[], x: number, y: number): Dot | undefined {
  const distance = (dot: Dot): number => Math.hypot(dot.cx - x, dot.cy - y);
  return dots
    .filter((dot) => distance(dot) <= dot.r + 1)
    .sort((a, b) => distance(a) - distance(b))[0];
}

interface Props {
  /** Of the roofline table. */
  rows: Row[];
  /** Of the peaks table. */
  peak?: Row;
  linkOf: (row: Row) => string | undefined;
}

export function RooflinePlot({ rows, peak = {}, linkOf }: Props) {
  const [pointedRow, setPointedRow] = useState<Row>();
  const [box, width] = useWidth();
  const of = (column: string): number[] => rows.map((row) => numberIn(row, column) ?? 0);
  const bandwidth = numberIn(peak, "bytes_per_s");
  const roofs = ["float32", "float16"].flatMap((type) => {
    const rate = numberIn(peak, type);
    return rate ? [{ type, rate }] : [];
  });
  const ridges = bandwidth ? roofs.map((roof) => roof.rate / bandwidth) : [];
  const [right, bottom] = [Math.max(width, 300) - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = logAxis([...of("intensity"), ...ridges], MARGIN.left, right);
  const y = logAxis(
    [...of("flops_per_s"), ...roofs.map((roof) => roof.rate * 2)],
    bottom,
    MARGIN.top,
  );
  const longest = Math.max(1, ...of("total_ns"));
  const roofLine = (rate: number): string => {
    if (!bandwidth) return `M${MARGIN.left} ${y.at(rate)}H${right}`;
    const foot = Math.max(x.least, y.least / bandwidth);
    return `M${x.at(foot)} ${y.at(foot * bandwidth)}L${x.at(rate / bandwidth)} ${y.at(rate)}H${right}`;
  };
  const categories = Object.entries(COLOURS).filter(([name]) =>
    rows.some((row) => row.category === name),
  );
  const dots = rows.map(
    (row): Dot => ({
      row,
      cx: x.at(numberIn(row, "intensity") ?? 1),
      cy: y.at(numberIn(row, "flops_per_s") ?? 1),
      r: 3 + 11 * Math.sqrt((numberIn(row, "total_ns") ?? 0) / longest),
    }),
  );
  const pointed = dots.find((dot) => dot.row === pointedRow);
  const circle = ({ row, ...place }: Dot, style: string) => (
    <circle class={style} {...place} fill={colourOf(COLOURS[textIn(row, "category")] ?? "other")} />
  );
  const leave = (): void => {
    setPointedRow(undefined);
    hideTip();
  };
  const point = (event: PointerEvent): void => {
    const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
    const dot = dotAt(dots, event.clientX - left, event.clientY - top);
    setPointedRow(dot?.row);
    if (dot) showTip(tipOf(dot.row), event.clientX, event.clientY);
    else hideTip();
  };
  // The dots have moved from under the pointer.
  useEffect(() => leave, [rows, peak.name, width]);
  return (
    <div class="chart">
      <div ref={box}>
        <svg
          class="plot"
          height={HEIGHT}
          aria-label="Rate against arithmetic intensity"
          onPointerMove={point}
          onPointerDown={point}
          onMouseLeave={leave}
          onWheel={leave}
        >
          {y.ticks.map((tick) => (
            <g key={tick}>
              <path class="rule" d={`M${MARGIN.left} ${y.at(tick)}H${right}`} />
              <text x={MARGIN.left - 8} y={y.at(tick) + 4} text-anchor="end">
                {formatCell(tick, "flop_rate").replace(/\.0+ /, " ")}
              </text>
            </g>
          ))}
          {x.ticks.map((tick) => (
            <g key={tick}>
              <path class="rule" d={`M${x.at(tick)} ${MARGIN.top}V${bottom}`} />
              <text
                x={x.at(tick)}
                y={bottom + 16}
                text-anchor={tick === x.ticks.at(-1) ? "end" : "middle"}
              >
                {tick < 1 ? tick.toPrecision(1) : formatCount(tick)}
              </text>
            </g>
          ))}
          <text x={(MARGIN.left + right) / 2} y={HEIGHT - 4} text-anchor="middle">
            Operations per byte
          </text>
          {roofs.map(({ type, rate }) => (
            <g key={type}>
              <path class="roof" d={roofLine(rate)} />
              <text x={right - 6} y={y.at(rate) - 8} text-anchor="end">
                {type} {formatCell(rate, "flop_rate")}
              </text>
            </g>
          ))}
          <g>{dots.map((dot) => circle(dot, "dot"))}</g>
          {pointed && (
            // The table below has the same links, in an order that suits the keyboard.
            <a href={linkOf(pointed.row)} tabindex={-1}>
              {circle({ ...pointed, r: pointed.r + 1 }, "pointed")}
            </a>
          )}
        </svg>
      </div>
      <Legend items={categories.map(([label, category]) => ({ label, category }))} />
    </div>
  );
}
