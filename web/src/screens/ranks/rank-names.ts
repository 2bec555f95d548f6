import type { TraceFile } from "../../protocol";

/** Such as "0-2, 5". */
export function numberRuns(numbers: number[]): string {
  const runs: [number, number][] = [];
  for (const number of [...new Set(numbers)].sort((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ");
}

/** Such as "ranks 0-2, 5", as the last_stacks table has it. */
export function ranksName(files: Pick<TraceFile, "rank" | "label">[]): string {
  const ranks = files.flatMap((file) => file.rank ?? []);
  const others = files.filter((file) => file.rank === null).map((file) => file.label);
  const named = ranks.length > 0 && `${ranks.length > 1 ? "ranks" : "rank"} ${numberRuns(ranks)}`;
  return [named, ...others].filter(Boolean).join(", ");
}
