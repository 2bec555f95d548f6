// Says in words why a device was idle, why work has no launch, and what a sample can tell.
import { counted, formatDuration } from "../format";
import type { EventDetails, IdleCause, NoLaunch } from "../protocol";

export const NO_LAUNCH: Record<NoLaunch, string> = {
  before_recording:
    "It was queued before recording began, so its launch, operator and stack are not in the trace.",
  no_calls:
    "The trace has no runtime calls, so nothing says what launched it. Record the host's activity too.",
  unlinked: "Its launch is missing from the trace: the profiler lost it, or did not link the two.",
};

export const IDLE_CAUSES: Record<IdleCause, [name: string, meaning: string]> = {
  data_loading: ["Data loading", "The host was waiting for a batch."],
  compile: ["Compilation", "The host was compiling."],
  allocation: ["Allocation", "The host was in the driver, allocating or freeing device memory."],
  host_collective: ["Collective on the host", "The host was waiting for other ranks."],
  sync: ["Blocking call", "The host lost its lead in a blocking call, and was catching up."],
  host: ["Host", "The host had not yet launched the next work."],
  launch: ["Launch", "The next work was being launched."],
  queued: ["Queued", "The next work had been launched, and was waiting to start."],
  before_recording: [
    "Queued before recording began",
    "The trace cannot show what the next work waited for. The GPU may have been busy with earlier work that was not recorded.",
  ],
  profiler: ["Profiler", "The profiler's own work held up the host."],
  unknown: ["No launch in the trace", "Without it, nothing says whether the host was late."],
};

export function aboutSamples({ samples, interval_ns }: NonNullable<EventDetails["sampled"]>) {
  const pace = interval_ns ? ` about ${formatDuration(interval_ns)} apart` : "";
  return samples === null
    ? `Seen in samples${pace}. Its edges are estimates, and it may stand for several waits.`
    : `Seen in ${counted(samples, "sample")}${samples > 1 ? pace : ""}. Its edges are estimates, and it may stand for many calls.`;
}
