// What the history's chart draws, wherever its points come from.
import type { HistoryPoint } from "../../protocol";

export const HISTORY_PARTS = [
  { column: "loading_ns", label: "Data loading", category: "data_loading" },
  { column: "forward_ns", label: "Forward", category: "operator" },
  { column: "backward_ns", label: "Backward", category: "compute" },
  { column: "optimizer_ns", label: "Optimizer", category: "copy" },
  { column: "collectives_ns", label: "Collectives", category: "comm" },
  { column: "gc_ns", label: "Garbage collection", category: "runtime" },
] as const;

export function lastStepOf(point: HistoryPoint): number {
  return point.step + point.steps - 1;
}

export function stepsName(point: HistoryPoint): string {
  return point.steps === 1 ? `step ${point.step}` : `steps ${point.step} to ${lastStepOf(point)}`;
}

/** From "FIRST-LAST", as the address has it. */
export function parseSteps(text = ""): { first: number; last: number } | undefined {
  const [, first, last] = (/^(\d{1,15})-(\d{1,15})$/.exec(text) ?? []).map(Number);
  return first !== undefined && last !== undefined && first <= last ? { first, last } : undefined;
}

/** The top of a scale on which the start-up, or one long pause, does not flatten all the rest. */
export function ceilingOf(usual: number[], extremes: number[]): number {
  const sorted = [...usual].sort((a, b) => a - b);
  const high = sorted[Math.floor((sorted.length - 1) * 0.9)] ?? 0;
  const kept = [...usual, ...extremes].filter((value) => value <= 5 * high || high === 0);
  return kept.reduce((most, value) => Math.max(most, value), 1) * 1.05;
}

export function utcText(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** Such as "3 h 5 min": a job's life is too long for seconds. */
export function lifeText(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 48) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${(ms / 1000).toFixed(1)} s`;
}
