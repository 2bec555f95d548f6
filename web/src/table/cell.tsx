import { useState } from "preact/hooks";
import { isText } from "../data/report";
import { formatCell } from "../format";
import type { Cell, Column } from "../protocol";
import { barOf } from "./columns";

/** Text longer than this may not fit in its column. */
const LONG = 16;
/** A longer path loses its beginning. */
const LONG_PATH = 28;

function LongText({ whole, short }: { whole: string; short: string }) {
  const [open, setOpen] = useState(false);
  // Dragging over a name to copy it must not fold it away.
  const toggle = (): void => setOpen(!open || getSelection()?.isCollapsed === false);
  return (
    <button
      type="button"
      class="long-text"
      aria-expanded={open}
      title={open ? undefined : whole}
      onClick={toggle}
    >
      <span>{open ? whole : short}</span>
    </button>
  );
}

/** The end of a path or stack says the most. */
function tailOf(path: string): string {
  const separator = path.includes(";") ? ";" : "/";
  const last = path.lastIndexOf(separator);
  return path.length > LONG_PATH && last > 0 ? `…${path.slice(last)}` : path;
}

export function TableCell(props: { cell: Cell; column: Column; short?: string }) {
  const { cell, column } = props;
  const text = formatCell(cell, column.unit);
  if (column.unit === "prose") return <td class="prose">{text}</td>;
  if (cell === null) return <td class={isText(column) ? "blank" : "blank amount"}>{text}</td>;
  if (isText(column)) {
    const short = props.short ?? (column.unit === "path" ? tailOf(text) : text);
    const isLong = short !== text || text.length > LONG;
    return (
      <td class={isLong ? "text long" : "text"}>
        {isLong ? <LongText key={text} whole={text} short={short} /> : text}
      </td>
    );
  }
  const bar = typeof cell === "number" ? barOf(column, cell) : 0;
  return (
    <td class={cell === 0 && column.unit !== "id" ? "amount blank" : "amount"}>
      {bar !== 0 && (
        <i
          class={bar < 0 ? "bar negative" : "bar"}
          style={{ "--fill": Math.min(1, Math.abs(bar)) }}
        />
      )}
      <span>{text}</span>
    </td>
  );
}
