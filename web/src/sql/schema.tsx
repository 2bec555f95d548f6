import { useState } from "preact/hooks";
import { useReply } from "../data/use-reply";
import type { SqlTable } from "../protocol";
import { Card } from "../ui/card";
import { Empty, Loaded } from "../ui/status";

/** The tables with that in their name, and of the others the columns with it in theirs. */
function matching(tables: SqlTable[], needle: string): SqlTable[] {
  return tables.flatMap((table) => {
    if (table.name.includes(needle)) return [table];
    const columns = table.columns.filter((column) => column.name.includes(needle));
    return columns.length > 0 ? [{ ...table, columns }] : [];
  });
}

/** Every table's columns. A click puts one's name into the query. */
export function Schema({ onPick }: { onPick: (name: string) => void }) {
  const reply = useReply("columns", {});
  const [search, setSearch] = useState("");
  const needle = search.trim().toLowerCase();
  const list = (tables: SqlTable[]) =>
    tables.length === 0 ? (
      <Empty>No table or column has “{needle}”.</Empty>
    ) : (
      <div class="schema">
        {tables.map((table) => (
          <details key={table.name} open={needle !== ""}>
            <summary>{table.name}</summary>
            <p class="note">Each row is {table.row}.</p>
            {table.columns.map(({ name, unit, description }) => (
              <button key={name} type="button" title={description} onClick={() => onPick(name)}>
                {name} <span class="note">{unit.replace("_", " ")}</span>
              </button>
            ))}
          </details>
        ))}
      </div>
    );
  const controls = (
    <input
      type="search"
      aria-label="Find a table or column"
      placeholder="Find a column"
      value={search}
      onInput={(event) => setSearch(event.currentTarget.value)}
    />
  );
  return (
    <Card title="Tables" controls={controls}>
      <Loaded reply={reply}>{({ tables }) => list(matching(tables, needle))}</Loaded>
    </Card>
  );
}
