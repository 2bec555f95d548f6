// A job's history: from the server, again and again, or from an exported page's table.
import { useEffect, useMemo, useState } from "preact/hooks";
import { report, storedTable } from "../../data/report";
import { numberIn, type Row, rowsOf, textIn } from "../../data/rows";
import type { Run } from "../../data/store";
import { type Reply, useReply } from "../../data/use-reply";
import type { HistoryPoint, JobHistory } from "../../protocol";
import { selection } from "../../selection";
import { HISTORY_PARTS, lastStepOf, parseSteps } from "./points";

const FOLLOW_MS = 2000;
const MOST_POINTS = 600;

function pointOf(row: Row): HistoryPoint {
  return {
    step: numberIn(row, "step") ?? 0,
    steps: numberIn(row, "steps") ?? 1,
    time_ms: Date.parse(textIn(row, "time")),
    duration_ns: numberIn(row, "duration_ns") ?? 0,
    min_ns: numberIn(row, "min_ns"),
    max_ns: numberIn(row, "max_ns"),
    slowest_step: numberIn(row, "slowest_step"),
    parts: HISTORY_PARTS.map((part) => numberIn(row, part.column)),
    memory_bytes: numberIn(row, "memory_bytes"),
    trace: null,
  };
}

function storedHistory(run: Run, wanted?: string, steps?: string): JobHistory {
  const page = storedTable(run.name, "history");
  const all = page ? rowsOf(page) : [];
  const logs = [...new Set(all.map((row) => textIn(row, "worker")))];
  const log = logs.find((name) => name === wanted) ?? logs[0] ?? null;
  const rows = all.filter((row) => row.worker === log);
  const points = rows.map(pointOf);
  const [start, end] = [points[0], points.at(-1)];
  const { first = 0, last = Number.POSITIVE_INFINITY } = parseSteps(steps) ?? {};
  return {
    logs,
    log,
    rank: rows[0] ? numberIn(rows[0], "rank") : null,
    fault: "",
    whole:
      start && end
        ? {
            first: start.step,
            last: lastStepOf(end),
            start_ms: start.time_ms,
            end_ms: end.time_ms + (end.duration_ns * end.steps) / 1e6,
          }
        : null,
    points: points.filter((point) => lastStepOf(point) >= first && point.step <= last),
  };
}

/** A rank that is chosen afterwards takes the log's place. */
export function chosenLog(): string | undefined {
  return selection.value.worker && !report ? undefined : selection.value.log;
}

export function useHistory(run?: Run): Reply<JobHistory> {
  const { worker, span } = selection.value;
  const log = chosenLog();
  const [tick, setTick] = useState(0);
  const request = { run: run?.name, worker, log, ...parseSteps(span), points: MOST_POINTS, tick };
  const reply = useReply("history", report ? null : request);
  // The log grows while the traces stay as they are, so nothing else would ask again.
  useEffect(() => {
    if (report || reply.loading) return;
    const timer = setInterval(() => document.hidden || setTick((last) => last + 1), FOLLOW_MS);
    return () => clearInterval(timer);
  }, [reply.loading]);
  const stored = useMemo(() => report && run && storedHistory(run, log, span), [run, log, span]);
  return stored ? { data: stored, loading: false } : { ...reply, loading: !reply.data };
}

export function useHasHistory(run?: Run): boolean {
  const reply = useReply("history", report || !run ? null : { points: 2 });
  if (!run) return true;
  return Boolean(report ? storedTable(run.name, "history")?.total : reply.data?.logs.length);
}
