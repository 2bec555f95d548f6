// The tables of an exported page, which stand in for the server.
import type { Cell, Column, Report, TablePage, TableRequest, Unit } from "../protocol";

const embedded = document.getElementById("report")?.textContent;

/** Null when there is a server. */
export const report: Report | null = embedded ? JSON.parse(embedded) : null;

const TEXT_UNITS: Unit[] = ["text", "name", "path", "prose"];

export function isText(column: Column): boolean {
  return TEXT_UNITS.includes(column.unit);
}

export function storedTable(run: string, name: string): TablePage | undefined {
  return report?.tables.find((table) => table.run === run && table.name === name)?.page;
}

/** An exported page leaves out the tables that list single events. */
export function hasTable(run: string, name: string): boolean {
  return !report || storedTable(run, name) !== undefined;
}

function sorted(rows: Cell[][], columns: Column[], sort: string): Cell[][] {
  const [name, direction] = sort.split(":");
  const at = columns.findIndex((column) => column.name === name);
  const sign = direction === "asc" ? 1 : -1;
  return [...rows].sort((left, right) => {
    const a = left[at] ?? null;
    const b = right[at] ?? null;
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return sign * (Number(a > b) - Number(a < b));
  });
}

/** Searches, sorts and pages as the server would. */
export function answerFromReport(request: TableRequest): TablePage {
  const page = storedTable(request.run, request.name);
  if (!page) throw new Error(`This file does not have the ${request.name} table.`);
  const needle = request.search?.toLowerCase();
  const matches = (cell: Cell): boolean =>
    typeof cell === "string" && cell.toLowerCase().includes(needle ?? "");
  let rows = needle ? page.rows.filter((row) => row.some(matches)) : page.rows;
  if (request.sort) rows = sorted(rows, page.columns, request.sort);
  const { offset = 0, limit = 200 } = request;
  return {
    ...page,
    rows: rows.slice(offset, limit ? offset + limit : undefined),
    total: rows.length,
  };
}

export function toCsv(page: TablePage): string {
  const field = (cell: Cell): string => {
    const text = cell === null ? "" : String(cell);
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = [page.columns.map((column) => column.name), ...page.rows];
  return lines.map((line) => `${line.map(field).join(",")}\n`).join("");
}
