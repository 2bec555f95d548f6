import { signal } from "@preact/signals";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { ask, askForFile, urlOf } from "../api";
import { state } from "../data/store";
import type { Reply } from "../data/use-reply";
import { shownUnit } from "../format";
import type { Paging, Scope, TablePage } from "../protocol";
import { downloadBlob } from "../table/download";

/** The text that the user stopped. Only Run starts it again. */
const stoppedText = signal<string | null>(null);

function randomId(): string {
  return crypto.getRandomValues(new Uint32Array(3)).join("-");
}

function stopOnServer(id: string): void {
  // It must outlive a tab that is closing. If it fails, the server's limit on time remains.
  fetch(urlOf("stop", { id }), { keepalive: true }).catch(() => {});
}

function withUnits(page: TablePage): TablePage {
  const columns = page.columns.map((column) => ({ ...column, unit: shownUnit(column) }));
  return { ...page, columns };
}

export interface Query {
  reply: Reply<TablePage>;
  isStopped: boolean;
  restart: () => void;
  stop: () => void;
  download: () => void;
}

/**
 * Runs `text`, unless it is empty. A result follows new traces, but they neither interrupt a query
 * nor restart one that failed or was stopped. A query ends when nothing waits for it any more.
 */
export function useQuery(text: string, scope: Scope, paging: Paging): Query {
  const [attempt, setAttempt] = useState(0);
  const newest = state.value?.version;
  const [version, setVersion] = useState(newest);
  const isStopped = stoppedText.value === text;
  const isActive = text !== "" && !isStopped;
  const id = useMemo(randomId, [text, JSON.stringify(scope), attempt, version, isActive]);
  const request = { ...scope, ...paging, text, id };
  const key = isActive ? `${id} ${JSON.stringify(paging)}` : null;
  const [last, setLast] = useState<{ key?: string; data?: TablePage; error?: string }>({});
  const loading = key !== null && last.key !== key;
  const unanswered = useRef(new Set<string>()).current;

  useEffect(() => {
    if (!key) return;
    const controller = new AbortController();
    const finish = (answer: typeof last): void => {
      if (controller.signal.aborted) return;
      unanswered.delete(id);
      setLast({ key, ...answer });
    };
    unanswered.add(id);
    ask("sql", request, controller.signal).then(
      (page) => finish({ data: withUnits(page) }),
      (error: Error) => finish({ error: error.message }),
    );
    return () => controller.abort();
  }, [key]);

  useEffect(() => {
    const abandon = (): void => {
      if (unanswered.delete(id)) stopOnServer(id);
    };
    addEventListener("pagehide", abandon);
    return () => {
      removeEventListener("pagehide", abandon);
      abandon();
    };
  }, [id]);

  useEffect(() => {
    if (last.key === key && last.data) setVersion(newest);
  }, [last, newest]);

  return {
    reply: { data: last.data, error: loading ? undefined : last.error, loading },
    isStopped,
    restart: () => {
      stoppedText.value = null;
      setVersion(newest);
      setAttempt(attempt + 1);
    },
    stop: () => {
      stoppedText.value = text;
      setLast({});
    },
    download: () =>
      askForFile("sql", { ...request, offset: 0, limit: 0, format: "csv" }).then(
        (file) => downloadBlob(file, "query.csv"),
        (error: Error) => setLast({ ...last, error: error.message }),
      ),
  };
}
