// Rows by column name, for the screens that draw particular tables.
import type { Cell, TablePage, TraceFile } from "../protocol";
import type { Run } from "./store";

export type Row = Readonly<Record<string, Cell | undefined>>;

export function rowsOf(page: TablePage): Row[] {
  return page.rows.map((cells) =>
    Object.fromEntries(page.columns.map((column, at) => [column.name, cells[at]])),
  );
}

export function numberIn(row: Row, column: string): number | null {
  const cell = row[column];
  return typeof cell === "number" ? cell : null;
}

export function textIn(row: Row, column: string): string {
  return String(row[column] ?? "");
}

/** The file that a row is about, if the row tells. */
export function fileOf(run: Run, row: Row): TraceFile | undefined {
  const named = run.files.find((file) => file.path === row.file);
  if (named || row.rank === undefined) return named;
  const files = run.files.filter(
    (file) => file.rank === row.rank && file.window === (row.window ?? file.window),
  );
  return files.every((file) => file.worker === files[0]?.worker) ? files[0] : undefined;
}

/**
 * The file of each row of the steps table, in its usual order. Processes without a rank look alike
 * in it, so they are told apart by where their steps start over.
 */
export function filesOfSteps(run: Run, steps: Row[]): (TraceFile | undefined)[] {
  const files = new Map<string, TraceFile[]>();
  for (const file of run.files) {
    const key = `${file.rank} ${file.window}`;
    files.set(key, [...(files.get(key) ?? []), file]);
  }
  const lastStep = new Map<string, number>();
  return steps.map((row) => {
    const key = `${row.rank} ${row.window}`;
    const step = numberIn(row, "step") ?? 0;
    const alike = files.get(key) ?? [];
    if (alike.length > 1 && step <= (lastStep.get(key) ?? -1)) alike.shift();
    lastStep.set(key, step);
    return alike[0];
  });
}
