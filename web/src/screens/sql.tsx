import "../sql/sql.css";
import { useRef } from "preact/hooks";
import { type Run, scopeOf } from "../data/store";
import { select, selection } from "../selection";
import { Schema } from "../sql/schema";
import { useDraft } from "../sql/use-draft";
import { useQuery } from "../sql/use-query";
import { TableCard } from "../table/table-card";
import { useView } from "../table/use-view";
import { Card } from "../ui/card";
import { Empty } from "../ui/status";

const EXAMPLE = `SELECT name, count(*) AS calls, sum(duration_ns) AS total_ns
FROM events
WHERE kind = 'operator'
GROUP BY name
ORDER BY total_ns DESC`;

export function Sql({ run }: { run: Run }) {
  const text = selection.value.sql ?? "";
  const [draft, setDraft] = useDraft(text, EXAMPLE);
  const box = useRef<HTMLTextAreaElement>(null);
  const scope = scopeOf(run);
  const view = useView("sql", { ...scope, text });
  const query = useQuery(text, scope, view.paging);
  const { reply } = query;

  const execute = (): void => {
    if (reply.loading && draft === text) return;
    query.restart();
    const unarranged = { "sql.sort": undefined, "sql.search": undefined, "sql.page": undefined };
    select({ sql: draft, ...unarranged }, draft === text);
  };
  const insert = (name: string): void => {
    const area = box.current;
    if (!area) return;
    area.setRangeText(name, area.selectionStart, area.selectionEnd, "end");
    setDraft(area.value);
    area.focus();
  };
  // Each keeps its place, so that a double click cannot land on the other.
  const controls = (
    <>
      <button type="button" class="button" disabled={!reply.loading} onClick={query.stop}>
        Stop
      </button>
      <button type="button" class="button" title="Ctrl+Enter" onClick={execute}>
        Run query
      </button>
    </>
  );
  return (
    <>
      <div class="sql">
        <Card title="Query" note="One SQLite SELECT, over the selection above" controls={controls}>
          <div class="query">
            <textarea
              ref={box}
              aria-label="SQL"
              rows={10}
              spellcheck={false}
              value={draft}
              onInput={(event) => setDraft(event.currentTarget.value)}
              onKeyDown={(event) => {
                if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
                event.preventDefault();
                execute();
              }}
            />
            <p class="note">
              A column named like mean_ns or peak_bytes is shown in that unit. An event's arguments
              are JSON, as in json_extract(args, '$.stream').
            </p>
          </div>
        </Card>
        <Schema onPick={insert} />
      </div>
      {query.isStopped && (
        <Card title="Result">
          <Empty>The query was stopped.</Empty>
        </Card>
      )}
      {text && !query.isStopped && (
        <TableCard
          title="Result"
          labels={Object.fromEntries(reply.data?.columns.map(({ name }) => [name, name]) ?? [])}
          reply={reply}
          view={view}
          onDownload={query.download}
        />
      )}
    </>
  );
}
