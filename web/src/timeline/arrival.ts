// Decides what a link into the timeline shows: which files, and which part of them.
import { inList } from "../address/lists";
import { ask } from "../api";
import type { TraceFile } from "../protocol";
import type { Selection } from "../selection";
import { type Run, spanOfFile } from "./model";
import { overlaps, type Span, union } from "./span";

const OPEN_BY_DEFAULT = 3;
const OPEN_IF_CHOSEN = 16;

const allows = (list: string | undefined, value: number): boolean => !list || inList(list)(value);

export const isChosen = (file: TraceFile, chosen: Selection): boolean =>
  allows(chosen.worker, file.worker) && allows(chosen.window, file.window);

/** Those that a list of positions names, in its order. */
export function filesIn(run: Run, list: string): TraceFile[] {
  const positions = [...new Set(list.split(","))];
  return positions.flatMap((position) => run.files.filter(({ file }) => `${file}` === position));
}

export function filesFor(run: Run, chosen: Selection, focus: Span | null): TraceFile[] {
  const narrow = (files: TraceFile[], keep: (file: TraceFile) => boolean): TraceFile[] =>
    files.some(keep) ? files.filter(keep) : files;
  let files = narrow(run.files, (file) => allows(chosen.worker, file.worker));
  files = narrow(files, (file) => allows(chosen.window, file.window));
  if (focus) files = narrow(files, (file) => overlaps(spanOfFile(file), focus));
  else if (!chosen.window) {
    // Windows can lie minutes apart, and together each would be a sliver.
    const first = files[0]?.window;
    files = files.filter((file) => file.window === first);
  }
  return files.slice(0, chosen.worker ? OPEN_IF_CHOSEN : OPEN_BY_DEFAULT);
}

/** Where the selected steps are on the first selected rank. */
export async function spanOfSteps(run: Run, chosen: Selection): Promise<Span | null> {
  const worker = filesFor(run, chosen, null)[0]?.worker;
  const scope = { run: run.name, worker: `${worker}`, window: chosen.window, step: chosen.step };
  const page = await ask("table", { name: "steps", ...scope, limit: 0 });
  const spans = page.rows.map((row) => {
    const cell = (name: string) => Number(row[page.columns.findIndex((c) => c.name === name)]);
    const file = run.files.find((f) => f.worker === worker && f.window === cell("window"));
    const offset = file?.clock_offset_ns ?? 0;
    const [start, hostStart] = [cell("start_ns"), cell("host_start_ns") || cell("start_ns")];
    const end = Math.max(start + cell("duration_ns"), hostStart + cell("host_duration_ns"));
    return { from: Math.min(start, hostStart) - offset, to: end - offset };
  });
  return spans.length > 0 ? union(spans) : null;
}
