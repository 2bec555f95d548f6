// How columns are named, and which are worth their width.
import { currentRun } from "../data/store";
import type { Column, TablePage, Unit } from "../protocol";

const LABELS: Record<string, string> = {
  op: "Operator",
  id: "ID",
  dtype: "Type",
  flops: "FLOPs",
  flops_per_s: "FLOP rate",
  bytes_per_s: "Bandwidth",
  algorithm_bytes_per_s: "Algorithm bandwidth",
  bus_bytes_per_s: "Bus bandwidth",
  matrix_cores_guess: "Matrix cores (guess)",
};

/** "device_self_ns" as "Device self": cells carry their own units. */
export function labelOf(name: string): string {
  const words = name
    .replace(/_(ns|bytes)$/, "")
    .replace(/^is_/, "")
    .replaceAll("_", " ")
    .replace(/\b(gpu|sm|id|tf32)\b/g, (word) => word.toUpperCase());
  return LABELS[name] ?? words.charAt(0).toUpperCase() + words.slice(1);
}

const BARRED: Unit[] = ["duration", "bytes", "share", "flops", "flop_rate", "byte_rate"];

/** How much of a cell its bar fills, negative for a loss. */
export function barOf(column: Column, value: number): number {
  if (!BARRED.includes(column.unit)) return 0;
  const whole = Math.max(Math.abs(column.max ?? 0), column.unit === "share" ? 1 : 0);
  return whole > 0 ? value / whole : 0;
}

/** Indices of the columns to show. `keep` is shown whatever it holds, as it is sorted by. */
export function visibleColumns(page: TablePage, details: boolean, keep?: string): number[] {
  if (page.keeps_columns) return page.columns.map((_, at) => at);
  const isBlank = (column: Column, at: number): boolean =>
    !column.max && page.rows.every((row) => row[at] === null);
  // Such as device times in a trace without a GPU.
  const isAllZero = (column: Column): boolean => column.unit === "duration" && column.max === 0;
  const hasWindows = currentRun.value?.files.some((file) => file.window > 0);
  const isMinor = (column: Column): boolean =>
    column.is_detail || isAllZero(column) || (column.name === "window" && !hasWindows);
  return page.columns.flatMap((column, at) => {
    const hidden = isBlank(column, at) || (!details && isMinor(column));
    return hidden && column.name !== keep ? [] : [at];
  });
}
