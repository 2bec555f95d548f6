// What a memory snapshot's peak is made of.
import "./memory-uses.css";
import { colourOf } from "../charts/stacked-bars";
import { hasTable } from "../data/report";
import { fileOf, numberIn, type Row, rowsOf, textIn } from "../data/rows";
import { type Run, scopeOf } from "../data/store";
import { useTable } from "../data/use-reply";
import { formatBytes, formatCell } from "../format";
import type { Category, TableRequest } from "../protocol";
import { Card } from "../ui/card";
import { Loaded } from "../ui/status";

const COLOURS: Record<string, Category> = {
  parameters: "compute",
  gradients: "runtime",
  "optimizer state": "comm",
  activations: "copy",
  temporaries: "operator",
};

function colourOfUse(row: Row): string {
  return colourOf(COLOURS[textIn(row, "use")] ?? "other");
}

function bytesIn(rows: Row[], column = "bytes"): number {
  return rows.reduce((sum, row) => sum + (numberIn(row, column) ?? 0), 0);
}

/** The rows of each device of each snapshot, the fullest first. */
function byDevice(rows: Row[]): Row[][] {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const key = JSON.stringify([row.worker, row.window, row.device]);
    groups.set(key, [...(groups.get(key) ?? []), row]);
  }
  return [...groups.values()].sort((a, b) => bytesIn(b) - bytesIn(a));
}

function Uses({ rows }: { rows: Row[] }) {
  const unseen = bytesIn(
    rows.filter((row) => row.use === "unknown"),
    "initial_bytes",
  );
  return (
    <div class="chart uses">
      <div class="uses-bar" aria-hidden="true">
        {rows.map((row) => (
          <i key={row.use} style={{ flexGrow: bytesIn([row]), background: colourOfUse(row) }} />
        ))}
      </div>
      <table>
        <tbody>
          {rows.map((row) => (
            <tr key={row.use}>
              <th scope="row">
                <i class="swatch" style={{ background: colourOfUse(row) }} />
                {row.use}
              </th>
              <td data-column="bytes">{formatBytes(bytesIn([row]))}</td>
              <td data-column="share">{formatCell(row.share ?? null, "share")}</td>
              <td class="uses-line" title={textIn(row, "line")}>
                {row.line && `most from ${textIn(row, "line").split("/").at(-1)}`}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {unseen > 0 && (
        <p class="note">
          {formatBytes(unseen)} of the unknown is older than the history. To see what it is, call
          _record_memory_history() before the model is built.
        </p>
      )}
    </div>
  );
}

/** Of the fullest device among those asked for. Nothing for a trace that is no snapshot. */
export function PeakUses({ run, request }: { run: Run; request?: Partial<TableRequest> }) {
  const name = "memory_uses";
  const reply = useTable(
    hasTable(run.name, name) ? { ...scopeOf(run), ...request, name, limit: 0 } : null,
  );
  const devices = byDevice(reply.data ? rowsOf(reply.data) : []);
  const [rows] = devices;
  if (!rows?.[0]) return null;
  const moment =
    request?.at === undefined ? "the peak" : `memory at ${formatCell(request.at, "instant")}`;
  const place = `${formatBytes(bytesIn(rows))} on ${rows[0].device}`;
  const among =
    devices.length > 1
      ? ` of ${fileOf(run, rows[0])?.label}, the fullest of ${devices.length}`
      : "";
  return (
    <Card title={`What ${moment} is made of`} note={place + among}>
      <Loaded reply={reply}>{() => <Uses rows={rows} />}</Loaded>
    </Card>
  );
}
