import "./table.css";
import { isText } from "../data/report";
import { type Row, rowsOf } from "../data/rows";
import type { Column, TablePage } from "../protocol";
import { Icon } from "../ui/icon";
import { tipped } from "../ui/tooltip";
import { TableCell } from "./cell";
import { labelOf, visibleColumns } from "./columns";

interface Sorting {
  /** COLUMN:asc or COLUMN:desc. */
  sort?: string;
  onSort?: (sort: string) => void;
}

export function Heading({
  column,
  label,
  sort,
  onSort,
}: Sorting & { column: Column; label?: string }) {
  const [name, direction] = sort?.split(":") ?? [];
  const isSorted = name === column.name;
  const isAscending = direction === "asc";
  const risesFirst = isText(column) || column.unit === "id" || column.unit === "instant";
  const next = (isSorted ? !isAscending : risesFirst) ? "asc" : "desc";
  return (
    <th
      scope="col"
      class={isText(column) ? "" : "amount"}
      data-column={column.name}
      aria-sort={isSorted ? (isAscending ? "ascending" : "descending") : undefined}
    >
      <button
        type="button"
        onClick={() => onSort?.(`${column.name}:${next}`)}
        {...tipped(() => ({ title: column.name, text: column.description }))}
      >
        {label ?? labelOf(column.name)}
        {isSorted && <Icon name={isAscending ? "up" : "down"} />}
      </button>
    </th>
  );
}

export function JumpCell({ href }: { href?: string }) {
  return (
    <td class="jump">
      {href && (
        <a href={href} aria-label="Show in the timeline" title="Show in the timeline">
          <Icon name="timeline" />
        </a>
      )}
    </td>
  );
}

interface Props extends Sorting {
  page: TablePage;
  details: boolean;
  labels?: Record<string, string>;
  linkOf?: (row: Row) => string | undefined;
}

export function Grid({ page, details, labels, sort, onSort, linkOf }: Props) {
  const shown = visibleColumns(page, details, sort?.split(":")[0]).flatMap((at) => {
    const column = page.columns[at];
    return column ? [{ at, column }] : [];
  });
  const shortNames = new Map(page.short_names);
  const links = rowsOf(page).map((row) => linkOf?.(row));
  const hasLinks = links.some(Boolean);
  return (
    <table class={page.total > 1 ? "grid" : "grid single"}>
      <thead>
        <tr>
          {shown.map(({ column }) => (
            <Heading
              key={column.name}
              column={column}
              label={labels?.[column.name]}
              sort={sort}
              onSort={onSort}
            />
          ))}
          {hasLinks && <th class="jump" aria-label="Timeline" />}
        </tr>
      </thead>
      <tbody>
        {page.rows.map((row, index) => (
          <tr key={index}>
            {shown.map(({ at, column }) => {
              const cell = row[at] ?? null;
              const short = column.unit === "name" ? shortNames.get(String(cell)) : undefined;
              return <TableCell key={column.name} cell={cell} column={column} short={short} />;
            })}
            {hasLinks && <JumpCell href={links[index]} />}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
