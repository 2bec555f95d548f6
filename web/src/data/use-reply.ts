import { useEffect, useRef, useState } from "preact/hooks";
import { ask, type ReplyOf, type RequestOf, type Route, urlOf } from "../api";
import type { TablePage, TableRequest } from "../protocol";
import { type Filter, filtersOf } from "./filters";
import { answerFromReport, report } from "./report";
import { runFor, Unreachable } from "./state";
import { answeredPolls, state } from "./store";

export interface Reply<T> {
  /** The last answer, which stays on screen while the next is on its way. */
  data?: T;
  error?: string;
  loading: boolean;
}

/** The filters that left a table without rows. */
export const emptiedBy = new WeakMap<TablePage, Filter[]>();

/** A table's own advice is to record again, which is wrong if only a part was looked at. */
function explainEmptiness(page: TablePage, request: TableRequest): void {
  const run = runFor(request.run);
  if (page.total > 0 || !run) return;
  const filters = filtersOf(run, request);
  if (filters.length === 0) return;
  emptiedBy.set(page, filters);
  const where = filters.map((filter) => filter.value).join(", ");
  page.if_empty = filters.some((filter) => filter.cutsTraces)
    ? `There is nothing of this kind in ${where}.`
    : `In ${where}: ${page.if_empty}`;
}

async function answer<R extends Route>(
  route: R,
  request: RequestOf<R>,
  signal: AbortSignal,
): Promise<ReplyOf<R>> {
  if (!report) {
    const reply = await ask(route, request, signal);
    if (route === "table") explainEmptiness(reply as TablePage, request as TableRequest);
    return reply;
  }
  if (route !== "table") throw new Error("This needs `stepscope view`.");
  return answerFromReport(request as TableRequest) as ReplyOf<R>;
}

/** Asks again whenever the request or the traces change. A null request asks nothing. */
export function useReply<R extends Route>(
  route: R,
  request: RequestOf<R> | null,
): Reply<ReplyOf<R>> {
  const key = request && `${state.value?.version} ${urlOf(route, request)}`;
  const [last, setLast] = useState<{ key?: string; data?: ReplyOf<R>; error?: Error }>({});
  const attempt = useRef(0);
  if (last.error instanceof Unreachable) attempt.current = answeredPolls.value;
  useEffect(() => {
    if (!request || !key) return;
    const controller = new AbortController();
    const { signal } = controller;
    answer(route, request, signal).then(
      (data) => signal.aborted || setLast({ key, data }),
      (error: Error) => signal.aborted || setLast({ key, error }),
    );
    return () => controller.abort();
  }, [key, attempt.current]);
  if (!key) return { loading: false };
  const loading = last.key !== key;
  return { data: last.data, error: loading ? undefined : last.error?.message, loading };
}

export function useTable(request: TableRequest | null): Reply<TablePage> {
  return useReply("table", request);
}
