import { formatCell, formatRanges } from "../format";
import type { Cut, TraceFile } from "../protocol";

function listed(noun: string, numbers: number[]): string {
  if (numbers.length === 0) return `no ${noun}`;
  return `${noun}${numbers.length === 1 ? "" : "s"} ${formatRanges(numbers)}`;
}

/** A phrase for each way in which an export was limited, such as "ranks 0-3 (4 of 64)". */
export function describeCut(cut: Cut, files: TraceFile[]): string[] {
  const places = new Set(cut.files);
  const kept = files.filter((file) => places.has(file.file));
  const workers = new Map(kept.map((file) => [file.worker, file]));
  const allWorkers = new Set(files.map((file) => file.worker)).size;
  const windows = new Set(kept.map((file) => file.window));
  const phrases: string[] = [];
  if (workers.size < allWorkers) {
    const chosen = [...workers.values()];
    const ranks = new Set(chosen.flatMap((file) => file.rank ?? []));
    const names =
      ranks.size === chosen.length
        ? listed("rank", [...ranks])
        : chosen.map((file) => file.label).join(", ");
    phrases.push(`${names} (${workers.size} of ${allWorkers})`);
  }
  if (files.some((file) => workers.has(file.worker) && !places.has(file.file)))
    phrases.push(listed("window", [...windows]));
  if (cut.steps) phrases.push(listed("step", cut.steps));
  if (cut.phase) phrases.push(`phase ${cut.phase}`);
  if (cut.from !== undefined && cut.to !== undefined)
    phrases.push(`${formatCell(cut.from, "instant")} to ${formatCell(cut.to, "instant")}`);
  return phrases;
}
