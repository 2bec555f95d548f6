import { useEffect, useState } from "preact/hooks";
import { ask } from "../api";
import { formatCell, formatCount, formatDuration } from "../format";
import type { Scope, TablePage } from "../protocol";
import { GapDetails } from "./gap-details";
import { useGap } from "./gaps";
import { CloseButton } from "./help";
import type { Model } from "./model";
import type { Search } from "./search";
import { lengthOf, type Span } from "./span";
import { formatInstant } from "./ticks";

const MOST_ROWS = 100;

const TABLES = [
  {
    name: "ops",
    title: "Operators",
    sort: "host_self_ns",
    headings: {
      calls: "Calls",
      host_self_ns: "Host self",
      host_total_ns: "Host total",
      device_self_ns: "Device self",
    },
  },
  {
    name: "kernels",
    title: "Kernels",
    sort: "total_ns",
    headings: { calls: "Calls", total_ns: "Total", mean_ns: "Mean" },
  },
];

function Table(props: {
  table: (typeof TABLES)[number];
  scope: Scope;
  find: (name: string) => void;
}) {
  const { table, scope, find } = props;
  const [page, setPage] = useState<TablePage | string>("Loading…");
  useEffect(() => {
    const stop = new AbortController();
    const request = { ...scope, name: table.name, sort: `${table.sort}:desc`, limit: MOST_ROWS };
    setPage("Loading…");
    ask("table", request, stop.signal).then(setPage, (error: Error) => {
      if (!stop.signal.aborted) setPage(error.message);
    });
    return () => stop.abort();
  }, [JSON.stringify(scope)]);

  if (typeof page === "string" || page.total === 0) {
    return (
      <div>
        <h3>{table.title}</h3>
        <p>{typeof page === "string" ? page : "None start in this range."}</p>
      </div>
    );
  }
  const indexOf = (name: string) => page.columns.findIndex((column) => column.name === name);
  const shortNames = new Map(page.short_names);
  const sorted = indexOf(table.sort);
  return (
    <div>
      <table aria-label={table.title}>
        <thead>
          <tr>
            <th>{table.title}</th>
            {Object.entries(table.headings).map(([name, heading]) => (
              <th key={name} title={page.columns[indexOf(name)]?.description}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {page.rows.map((row) => {
            const name = String(row[indexOf("name")]);
            const share = Number(row[sorted]) / (page.columns[sorted]?.max || 1);
            return (
              <tr key={row.join()}>
                <td style={{ backgroundSize: `${share * 100}% 80%` }}>
                  <button type="button" class="tl-link" title={name} onClick={() => find(name)}>
                    <span>{shortNames.get(name) ?? name}</span>
                  </button>
                </td>
                {Object.keys(table.headings)
                  .map(indexOf)
                  .map((at) => (
                    <td key={at}>
                      {formatCell(row[at] ?? null, page.columns[at]?.unit ?? "text")}
                    </td>
                  ))}
              </tr>
            );
          })}
        </tbody>
      </table>
      {page.total > page.rows.length && (
        <p>and {formatCount(page.total - page.rows.length)} more</p>
      )}
    </div>
  );
}

/** Over the open files only: a drag must not load hundreds of ranks. */
export function Totals({ model, search, range }: { model: Model; search: Search; range: Span }) {
  const files = model.openFiles.value;
  const gap = useGap(model, range);
  if (files.length === 0) return null;
  if (gap) return <GapDetails model={model} found={gap} />;
  const distinct = <T,>(values: T[]): T[] => [...new Set(values)];
  const scope = {
    run: model.run.name,
    worker: distinct(files.map((file) => file.worker)).join(),
    window: distinct(files.map((file) => file.window)).join(),
    ...range,
  };
  const labels = distinct(files.map((file) => file.label));
  const where = labels.length > 4 ? `the ${labels.length} open ranks` : labels.join(", ");
  const [from, to] = [range.from, range.to].map((ns) =>
    formatInstant(ns, lengthOf(range) / 1000, range.to),
  );
  return (
    <aside class="tl-panel" aria-label="Range totals">
      <header>
        <h2>Range of {formatDuration(lengthOf(range))}</h2>
        <p>
          Events that start from {from} to {to} on {where}
        </p>
        <CloseButton close={() => model.setRange(null)} />
      </header>
      <div class="tl-columns">
        {gap === null &&
          TABLES.map((table) => (
            <Table
              key={table.name}
              table={table}
              scope={scope}
              find={(name) => search.find(name, range.from)}
            />
          ))}
      </div>
    </aside>
  );
}
