// Names for a run's files and workers that stay true when other traces come and go.
import type { TraceFile } from "../protocol";
import { formatList, inList, rangeOf } from "./lists";

export interface Traces {
  name: string;
  files: TraceFile[];
}

/** Safe as an item of a list, and never mistaken for a number or a range. */
function asItem(name: string): string {
  const item = name.replaceAll("%", "%25").replaceAll(",", "%2C").replaceAll("#", "%23");
  return rangeOf(item) ? `./${item}` : item;
}

export class Names {
  private readonly nameByFile = new Map<TraceFile, string>();
  private readonly fileByName = new Map<string, TraceFile>();
  private readonly filesByWorker = new Map<string, TraceFile[]>();
  /** Ranks that several workers have, as the replicas of a server do. */
  private readonly sharedRanks = new Set<number | null>([null]);

  constructor(private readonly run: Traces) {
    const workerOfRank = new Map<number | null, number>();
    for (const file of run.files) {
      const folder = `${run.name.replace(/\/$/, "")}/`;
      const path = file.path.startsWith(folder) ? file.path.slice(folder.length) : file.path;
      const name = asItem(path) + (file.place_in_file ? `#${file.place_in_file}` : "");
      this.nameByFile.set(file, name);
      this.fileByName.set(name, file);
      const worker = String(file.worker);
      this.filesByWorker.set(worker, [...(this.filesByWorker.get(worker) ?? []), file]);
      if ((workerOfRank.get(file.rank) ?? file.worker) !== file.worker)
        this.sharedRanks.add(file.rank);
      workerOfRank.set(file.rank, file.worker);
    }
  }

  ofFile(file: TraceFile): string {
    return this.nameByFile.get(file) ?? file.path;
  }

  file(name: string): TraceFile | undefined {
    return this.fileByName.get(name);
  }

  /** Ranks such as "0,8-11" for a list of workers, with the process where a rank does not tell. */
  ofWorkers(list: string): string {
    // A screen may have a link for each of thousands of workers.
    const files = this.filesByWorker.get(list) ?? this.run.files;
    const isChosen = inList(list);
    const ranks: number[] = [];
    const processes = new Map<number, string>();
    for (const { worker, rank, worker_name } of files) {
      if (!isChosen(worker)) continue;
      if (rank !== null && !this.sharedRanks.has(rank)) ranks.push(rank);
      else if (!processes.has(worker)) processes.set(worker, asItem(worker_name));
    }
    return [formatList(ranks), ...processes.values()].filter(Boolean).join(",");
  }

  /** The workers that one item of such a list stands for. */
  workers(item: string): number[] {
    const holds = rangeOf(item);
    const fits = (file: TraceFile): boolean =>
      holds ? file.rank !== null && holds(file.rank) : asItem(file.worker_name) === item;
    return this.run.files.filter(fits).map((file) => file.worker);
  }
}

const known = new WeakMap<Traces, Names>();

export function namesOf(run: Traces): Names {
  const names = known.get(run) ?? new Names(run);
  known.set(run, names);
  return names;
}
