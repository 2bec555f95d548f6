import { useEffect, useState } from "preact/hooks";
import { ask, urlOf } from "../api";
import { type Run, scopeOf, state } from "../data/store";
import { useReply } from "../data/use-reply";
import { select, selection } from "../selection";
import { download } from "../table/download";
import { TableCard } from "../table/table-card";
import { useView } from "../table/use-view";
import { Card } from "../ui/card";

const EXAMPLE = `SELECT name, count(*) AS calls, sum(duration_ns) AS total_ns
FROM events
WHERE kind = 'operator'
GROUP BY name
ORDER BY total_ns DESC`;

export function Sql({ run }: { run: Run }) {
  const text = selection.value.sql ?? "";
  const [draft, setDraft] = useState(text || EXAMPLE);
  useEffect(() => setDraft(text || EXAMPLE), [text]);
  const [attempt, setAttempt] = useState(0);
  const subject = { ...scopeOf(run), text, attempt };
  const view = useView("sql", subject);
  const request = { ...subject, ...view.paging };
  const reply = useReply("sql", text ? request : null);

  const execute = (): void => {
    setAttempt(attempt + 1);
    select({ sql: draft, "sql.sort": undefined, "sql.search": undefined });
  };
  const controls = reply.loading ? (
    <button type="button" class="button" onClick={() => ask("stop", {})}>
      Stop
    </button>
  ) : (
    <button type="button" class="button" title="Ctrl+Enter" onClick={execute}>
      Run query
    </button>
  );
  return (
    <>
      <Card title="Query" note="One SQLite SELECT, over the selection above" controls={controls}>
        <div class="query">
          <textarea
            aria-label="SQL"
            rows={7}
            spellcheck={false}
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
              event.preventDefault();
              if (!reply.loading) execute();
            }}
          />
          <p class="note">
            Tables: {state.value?.tables.map((table) => table.name).join(", ")}. An event's
            arguments are JSON, as in json_extract(args, '$.stream').
          </p>
        </div>
      </Card>
      {text && (
        <TableCard
          title="Result"
          reply={reply}
          view={view}
          onDownload={() =>
            download(urlOf("sql", { ...request, offset: 0, limit: 0, format: "csv" }), "query.csv")
          }
        />
      )}
    </>
  );
}
