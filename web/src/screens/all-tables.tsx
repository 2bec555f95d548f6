import { screenLink } from "../data/links";
import { hasTable } from "../data/report";
import { type Run, state } from "../data/store";
import { selection } from "../selection";
import { DataTable } from "../table/data-table";

export function AllTables({ run }: { run: Run }) {
  const tables = (state.value?.tables ?? []).filter((table) => hasTable(run.name, table.name));
  const current = tables.find((table) => table.name === selection.value.table) ?? tables[0];
  return (
    <div class="catalogue">
      <nav aria-label="Tables">
        {tables.map((table) => (
          <a
            key={table.name}
            href={screenLink("tables", { table: table.name })}
            title={`Each row is ${table.row}`}
            aria-current={table === current && "page"}
          >
            {table.name}
          </a>
        ))}
      </nav>
      {current && <DataTable run={run} name={current.name} title={current.name} />}
    </div>
  );
}
