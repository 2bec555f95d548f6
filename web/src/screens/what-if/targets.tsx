import { useState } from "preact/hooks";
import { numberIn, rowsOf, textIn } from "../../data/rows";
import { type Run, scopeWithoutRange } from "../../data/store";
import { useTable } from "../../data/use-reply";
import { formatDuration } from "../../format";
import { select, selection } from "../../selection";
import { Choice, chosen, type Option } from "../../ui/controls";
import { WithRows } from "../../ui/status";

const SHOWN = 8;
/** A function has a row for each stack that it is in, and some rows cannot be scaled. */
const ASKED = 200;

const TABLES: Option[] = [
  ["ops", "Operators"],
  ["kernels", "Kernels"],
  ["stacks", "Python functions"],
  ["modules", "Modules"],
];

/** The column to rank by, and its meaning. */
function measureOf(table: string, hasDevice: boolean, isSearch: boolean): [string, string] {
  if (table === "kernels") return ["total_ns", "time"];
  // A search also matches all that a function calls, which only its total time comes before.
  if (table === "stacks" && isSearch) return ["host_total_ns", "time in its costliest stack"];
  if (table === "stacks") return ["host_self_ns", "own time in its costliest stack"];
  return hasDevice ? ["device_self_ns", "own GPU time"] : ["host_self_ns", "own host time"];
}

/** The costliest things that have a name, to choose the one to scale. */
export function Targets({ run, hasDevice }: { run: Run; hasDevice: boolean }) {
  const tables = TABLES.filter(([name]) => hasDevice || name !== "kernels");
  const [table] = chosen("among", tables);
  const [search, setSearch] = useState("");
  const [column, meaning] = measureOf(table, hasDevice, search.trim() !== "");
  const paging = { sort: `${column}:desc`, search: search.trim(), limit: ASKED };
  const reply = useTable({ ...scopeWithoutRange(run), name: table, ...paging });
  const shortNames = new Map(reply.data?.short_names);
  const nameColumn = reply.data?.columns.some(({ name }) => name === "operators") ? "path" : "name";
  const times = new Map<string, number>();
  for (const row of reply.data ? rowsOf(reply.data) : []) {
    const name = textIn(row, nameColumn);
    // Names in brackets, and the one name of all step marks, are not those of events.
    if (/^\(.*\)$|^ProfilerStep\*$/.test(name) || times.has(name)) continue;
    if (name.toLowerCase().includes(paging.search.toLowerCase()))
      times.set(name, numberIn(row, column) ?? 0);
  }
  const choose = (scale: string): void =>
    select({ scale, factor: selection.value.factor ?? "0.5" });
  return (
    <div class="targets">
      <div class="targets-controls">
        <Choice
          label="Among"
          value={table}
          options={tables}
          onChange={(among) => select({ among })}
        />
        <input
          type="search"
          aria-label="Search names"
          placeholder="Search"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <span class="note">By {meaning}, over all steps</span>
      </div>
      {reply.data?.total !== 0 && reply.data && times.size === 0 && (
        <p class="note">No name matches.</p>
      )}
      <WithRows reply={reply}>
        {() =>
          [...times].slice(0, SHOWN).map(([name, time]) => (
            <button
              type="button"
              key={name}
              class="target"
              title={name}
              aria-pressed={name === selection.value.scale}
              onClick={() => choose(name)}
            >
              <span>{shortNames.get(name) ?? name}</span>
              <span class="note">{formatDuration(time)}</span>
            </button>
          ))
        }
      </WithRows>
    </div>
  );
}
