// Numbers as the command line prints them (src/base/units.cc): scaled, to three significant digits.
import type { Cell, Column, Unit } from "./protocol";

const METRIC = ["", "k", "M", "G", "T", "P", "E"];
const counts = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

function isTiny(value: number, limit: number): boolean {
  return value !== 0 && Math.abs(value) < limit;
}

function scale(value: number, base: number, prefixes: string[], unit: string): string {
  if (isTiny(value, 0.1)) return `${significant(value, 3)} ${prefixes[0]}${unit}`;
  let scaled = value;
  let at = 0;
  for (; Math.abs(scaled) >= 999.5 && at + 1 < prefixes.length; at++) scaled /= base;
  const size = Math.abs(scaled);
  const whole = at === 0 && Number.isInteger(scaled);
  const decimals = whole || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${scaled.toFixed(decimals)} ${prefixes[at]}${unit}`;
}

/** As C's %g, for numbers below 1. */
function significant(value: number, digits: number): string {
  const rounded = Number(value.toPrecision(digits));
  if (rounded === 0 || Math.abs(rounded) >= 1e-4) return String(rounded);
  return rounded.toExponential().replace(/e-(\d)$/, "e-0$1");
}

/** Two decimals, or three significant digits where those say more. */
function withDigits(value: number): string {
  const fixed = value.toFixed(2);
  const small = significant(value, 3);
  return Math.abs(value) < 1 && small.length > fixed.length ? small : fixed;
}

export function formatDuration(ns: number): string {
  return ns === 0 ? "0" : scale(ns, 1000, ["n", "µ", "m", ""], "s");
}

export function formatBytes(bytes: number): string {
  return scale(bytes, 1024, ["", "Ki", "Mi", "Gi", "Ti", "Pi"], "B");
}

export function formatCount(count: number): string {
  return isTiny(count, 1) ? significant(count, 2) : counts.format(count);
}

export function formatShare(share: number): string {
  return `${isTiny(share, 0.001) ? significant(share * 100, 2) : (share * 100).toFixed(1)}%`;
}

/** Such as "0, 3, 8-11". */
export function formatRanges(numbers: number[]): string {
  const ranges: [number, number][] = [];
  for (const number of [...new Set(numbers)].sort((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last && last[1] === number - 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ");
}

const NAMED_UNITS: [RegExp, Unit][] = [
  [/_ns$/, "duration"],
  [/_bytes$/, "bytes"],
  [/_flops$/, "flops"],
  [/_bytes_per_s$/, "byte_rate"],
  [/_flops_per_s$/, "flop_rate"],
];

/** For a query's column: the unit that a name such as mean_ns promises, as in src/table/shown_unit.h. */
export function shownUnit({ name, unit }: Pick<Column, "name" | "unit">): Unit {
  const words = `_${name}`;
  const isBare = unit === "number" || unit === "id";
  if (!isBare || /\W|_per_(ns|bytes|flops)$/.test(words)) return unit;
  return NAMED_UNITS.find(([ending]) => ending.test(words))?.[1] ?? unit;
}

/** Such as "1 step" or "1,024 steps". */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatCell(cell: Cell, unit: Unit): string {
  if (cell === null) return "–";
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  if (typeof cell === "string") return cell;
  switch (unit) {
    case "count":
      return formatCount(cell);
    case "duration":
      return formatDuration(cell);
    case "instant":
      return `${(cell / 1e6).toFixed(3)} ms`;
    case "bytes":
      return formatBytes(cell);
    case "share":
      return formatShare(cell);
    case "flops":
      return scale(cell, 1000, METRIC, "FLOP");
    case "flop_rate":
      return scale(cell, 1000, METRIC, "FLOP/s");
    case "byte_rate":
      return scale(cell, 1000, METRIC, "B/s");
    case "number":
      return Math.abs(cell) >= 100 ? formatCount(cell) : withDigits(cell);
    default:
      return String(cell);
  }
}
