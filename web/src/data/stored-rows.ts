// What the server does to a table's rows, for a page that has none.
import type { Cell, Column, Paging, TablePage, Unit } from "../protocol";
import { rowsMatching } from "./matching";

const TEXT_UNITS: Unit[] = ["text", "name", "path", "prose"];

export function isText(column: Column): boolean {
  return TEXT_UNITS.includes(column.unit);
}

function sorted(rows: Cell[][], columns: Column[], sort: string): Cell[][] {
  const [name, direction] = sort.split(":");
  const at = columns.findIndex((column) => column.name === name);
  const column = columns[at];
  if (!column) return rows;
  const risesFirst = isText(column) || column.unit === "id" || column.unit === "instant";
  const sign = (direction ? direction === "asc" : risesFirst) ? 1 : -1;
  return [...rows].sort((left, right) => {
    const a = left[at] ?? null;
    const b = right[at] ?? null;
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return sign * (Number(a > b) - Number(a < b));
  });
}

/** With the columns' totals over the rows that are left. */
export function keepRows(page: TablePage, keeps: (row: Cell[]) => boolean): TablePage {
  const rows = page.rows.filter(keeps);
  const columns = page.columns.map((column, at): Column => {
    if (column.sum === null) return column;
    const amounts = rows.map((row) => row[at]).filter((cell) => typeof cell === "number");
    if (amounts.length === 0) return { ...column, max: null, sum: null };
    const max = amounts.reduce((most, amount) => Math.max(most, Math.abs(amount)), 0);
    return { ...column, max, sum: amounts.reduce((sum, amount) => sum + amount) };
  });
  return { ...page, columns, rows, total: rows.length };
}

/** Searches, sorts and pages. */
export function arranged(stored: TablePage, paging: Paging): TablePage {
  const { search, sort, offset = 0, limit = 200 } = paging;
  const matching = new Set(rowsMatching(stored, search));
  const page = keepRows(stored, (row) => matching.has(row));
  const rows = sort ? sorted(page.rows, page.columns, sort) : page.rows;
  return { ...page, rows: rows.slice(offset, limit ? offset + limit : undefined) };
}
