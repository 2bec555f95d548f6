// The tables of an exported page, which stand in for the server.
import { formatCount } from "../format";
import type { Cell, Report, StoredTable, TablePage, TableRequest } from "../protocol";
import { arranged, keepRows } from "./stored-rows";

export { isText } from "./stored-rows";

const embedded = globalThis.document?.getElementById("report")?.textContent;

/** Null when there is a server. */
export const report: Report | null = embedded ? JSON.parse(embedded) : null;

function find(run: string, name: string, phase?: string): StoredTable | undefined {
  return report?.tables.find(
    (table) => table.run === run && table.name === name && table.phase === phase,
  );
}

export function storedTable(run: string, name: string): TablePage | undefined {
  return find(run, name)?.page;
}

/** An exported page leaves out the tables that list single events. */
export function hasTable(run: string, name: string): boolean {
  return !report || storedTable(run, name) !== undefined;
}

/** Says so if an exported page has fewer rows of a table than the viewer. */
export function storedRowsNote(run: string, name: string): string | undefined {
  const stored = find(run, name);
  if (!stored) return undefined;
  const { rows, total } = stored.page;
  const kept = formatCount(rows.length);
  if (stored.thinned_from)
    return `This file merges the ${formatCount(stored.thinned_from)} rows into ${kept} ranges of steps.`;
  if (rows.length >= total) return undefined;
  return `This file has only the first ${kept} of ${formatCount(total)} rows.`;
}

/** Answers as the server would. Of the scope, it heeds one worker, the device and the budget's phase. */
export function answerFromReport(request: TableRequest): TablePage {
  const { run, name, phase, worker, device, nonzero } = request;
  const page = (find(run, name, phase) ?? find(run, name))?.page;
  if (!page) throw new Error(`This file does not have the ${name} table.`);
  const files = report?.state.runs.find((other) => other.name === run)?.files;
  const owner = files?.find((file) => String(file.worker) === worker)?.worker_name;
  const where = (column: string | undefined, holds: (cell?: Cell) => boolean) => {
    const at = page.columns.findIndex((other) => other.name === column);
    return (row: Cell[]): boolean => at < 0 || holds(row[at]);
  };
  const tests = [
    where(owner && "worker", (cell) => cell === owner),
    where(device && "device", (cell) => String(cell) === device),
    where(nonzero, Boolean),
  ];
  return arranged(
    keepRows(page, (row) => tests.every((test) => test(row))),
    request,
  );
}
