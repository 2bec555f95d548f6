// Rows by column name, for the screens that draw particular tables.
import type { Cell, TablePage, TraceFile } from "../protocol";
import type { Run } from "./store";

export type Row = Readonly<Record<string, Cell | undefined>>;

export function rowsOf(page: TablePage): Row[] {
  const blank = Object.fromEntries(
    page.columns.map((column): [string, Cell] => [column.name, null]),
  );
  // Copies of one object share its layout, which is many times faster on ten thousand rows.
  return page.rows.map((cells) => {
    const row: Record<string, Cell | undefined> = { ...blank };
    page.columns.forEach((column, at) => {
      row[column.name] = cells[at];
    });
    return row;
  });
}

export function numberIn(row: Row, column: string): number | null {
  const cell = row[column];
  return typeof cell === "number" ? cell : null;
}

export function textIn(row: Row, column: string): string {
  return String(row[column] ?? "");
}

const indexes = new WeakMap<Run, Map<string, TraceFile[]>>();

function filesByWorker(run: Run): Map<string, TraceFile[]> {
  let index = indexes.get(run);
  if (!index) {
    index = new Map();
    for (const file of run.files) {
      index.set(file.worker_name, [...(index.get(file.worker_name) ?? []), file]);
    }
    indexes.set(run, index);
  }
  return index;
}

/** The file that a row is about, if the row tells. */
export function fileOf(run: Run, row: Row): TraceFile | undefined {
  const window = row.window ?? undefined;
  return filesByWorker(run)
    .get(textIn(row, "worker"))
    ?.find((file) => window === undefined || file.window === window);
}
