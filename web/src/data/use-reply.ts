import { useEffect, useState } from "preact/hooks";
import { ask, type ReplyOf, type RequestOf, type Route, urlOf } from "../api";
import type { TablePage, TableRequest } from "../protocol";
import { answerFromReport, report } from "./report";
import { state } from "./store";

export interface Reply<T> {
  /** The last answer, which stays on screen while the next is on its way. */
  data?: T;
  error?: string;
  loading: boolean;
}

async function answer<R extends Route>(
  route: R,
  request: RequestOf<R>,
  signal: AbortSignal,
): Promise<ReplyOf<R>> {
  if (!report) return ask(route, request, signal);
  if (route !== "table") throw new Error("This needs `stepscope view`.");
  return answerFromReport(request as TableRequest) as ReplyOf<R>;
}

/** Asks again whenever the request or the traces change. A null request asks nothing. */
export function useReply<R extends Route>(
  route: R,
  request: RequestOf<R> | null,
): Reply<ReplyOf<R>> {
  const key = request && `${state.value?.version} ${urlOf(route, request)}`;
  const [last, setLast] = useState<{ key?: string; data?: ReplyOf<R>; error?: string }>({});
  useEffect(() => {
    if (!request || !key) return;
    const controller = new AbortController();
    const { signal } = controller;
    answer(route, request, signal).then(
      (data) => signal.aborted || setLast({ key, data }),
      (error: Error) => signal.aborted || setLast({ key, error: error.message }),
    );
    return () => controller.abort();
  }, [key]);
  if (!key) return { loading: false };
  const loading = last.key !== key;
  return { data: last.data, error: loading ? undefined : last.error, loading };
}

export function useTable(request: TableRequest | null): Reply<TablePage> {
  return useReply("table", request);
}
