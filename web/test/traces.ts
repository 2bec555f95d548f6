import type { Traces } from "../src/address/names";
import type { TraceFile } from "../src/protocol";

/** A run as the server describes it. The files are given in its order: by worker, then window. */
export function runOf(name: string, files: Partial<TraceFile>[]): Traces {
  const complete = (file: Partial<TraceFile>, at: number): TraceFile => ({
    file: at,
    place_in_file: 0,
    fingerprint: "00c0de",
    argument: 0,
    recorded_ms: 0,
    label: `rank ${file.rank}`,
    rank: null,
    worker: at,
    worker_name: `rank${file.rank}:host:1`,
    window: 0,
    start_ns: 0,
    end_ns: 1000,
    clock_offset_ns: 0,
    ...file,
    path: `${name}/${file.path ?? `r${file.rank}.json`}`,
  });
  return { name, files: files.map(complete) };
}
