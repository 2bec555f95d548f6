// The same bytes as the server's CSV (src/table/write_data.cc), but for the spelling of exponents.
import type { Cell, TablePage } from "../protocol";

/** CSV has no escapes, and it is often printed to a terminal. */
function printable(letter: string): string {
  const isCommand = letter < " " && !"\t\n\r".includes(letter);
  return isCommand ? `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}` : letter;
}

function field(cell: Cell): string {
  if (typeof cell !== "string") return cell === null ? "" : String(cell);
  const isFormula = /^([\t\r]|[ \t\r\n]*[=+\-@])/.test(cell);
  const text = (isFormula ? "'" : "") + [...cell].map(printable).join("");
  // Some locales split on semicolons and tabs, and would start a new cell there.
  return cell === "" || /[,;\t"\r\n]/.test(cell) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsv(page: TablePage): string {
  const lines = [page.columns.map((column) => column.name), ...page.rows];
  return lines.map((line) => `${line.map(field).join(",")}\n`).join("");
}
