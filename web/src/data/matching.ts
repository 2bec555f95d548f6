// The search of a table's rows, for the offline report. src/table/keep_matching.cc has the rules.
import type { Cell, TablePage } from "../protocol";

/** As "rank 3" and "rank3" do, and "3" alone. */
export function rankNamedBy(text: string): number | null {
  const digits = /^(?:rank\s*)?(\d+)$/i.exec(text.trim())?.[1];
  return digits === undefined ? null : Number(digits);
}

export function rowsMatching(page: TablePage, search = ""): Cell[][] {
  const wanted = search.trim().toLowerCase();
  if (wanted === "") return page.rows;
  const rank = page.columns.some(({ name }) => name === "rank") ? rankNamedBy(wanted) : null;
  const whole = rank === null ? null : new RegExp(`(^|\\D)${wanted}($|\\D)`, "i");
  const holds = (text: string) => whole?.test(text) ?? text.toLowerCase().includes(wanted);
  const shortNames = new Map(page.short_names);
  const fits = (cell: Cell, at: number): boolean => {
    const column = page.columns[at]?.name;
    if (typeof cell === "number") {
      return cell === rank && (column === "rank" || (column === "step" && /^\d/.test(wanted)));
    }
    if (typeof cell !== "string" || (whole && column === "worker")) return false;
    return holds(cell) || holds(shortNames.get(cell) ?? "");
  };
  return page.rows.filter((row) => row.some(fits));
}
