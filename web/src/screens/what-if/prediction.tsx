import { useState } from "preact/hooks";
import { numberIn, type Row, rowsOf, textIn } from "../../data/rows";
import { formatCell, formatDuration } from "../../format";
import type { Prediction } from "../../protocol";
import { Figure } from "../../ui/card";
import { Icon } from "../../ui/icon";
import { NoRows } from "../../ui/status";

const LIMITS: Record<string, string> = {
  compute: "Computation",
  host: "The host",
  comm: "Communication",
};

function Bars({ row }: { row: Row }) {
  const time = (column: string): number => numberIn(row, column) ?? 0;
  const bars: [string, number][] = [
    ["Measured", time("measured_ns")],
    ["Replayed", time("replayed_ns")],
    ["Predicted", time("predicted_ns")],
  ];
  // A replay without changes equals the measurement, unless matches contradict each other.
  if (time("replayed_ns") === time("measured_ns")) bars.splice(1, 1);
  const longest = Math.max(1, ...bars.map(([, length]) => length));
  return (
    <table class="breakdown">
      <tbody>
        {bars.map(([label, length]) => (
          <tr key={label} data-step={label}>
            <th scope="row">{label}</th>
            <td class="breakdown-bar">
              <i style={{ width: `${(length / longest) * 100}%` }} />
            </td>
            <td>{formatDuration(length)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Command({ command }: { command: string | null }) {
  const [copied, setCopied] = useState<string>();
  if (command === null)
    return <p class="note">No command that is safe to paste makes this exact choice.</p>;
  // The clipboard may be refused, and the text can still be selected.
  const copy = (): void =>
    void navigator.clipboard?.writeText(command).then(
      () => setCopied(command),
      () => setCopied(undefined),
    );
  return (
    <div class="command">
      <code>{command}</code>
      <button type="button" class="button" aria-label="Copy the command" onClick={copy}>
        <Icon name={copied === command ? "check" : "copy"} />
      </button>
    </div>
  );
}

export function Glance({ prediction }: { prediction: Prediction }) {
  const [row] = rowsOf(prediction);
  if (!row) return null;
  const time = (column: string): string => formatCell(numberIn(row, column), "duration");
  return (
    <p class="what-if-glance" aria-hidden="true">
      {time("replayed_ns")} → <b>{time("predicted_ns")}</b>
      {row.limit && `, limited by ${LIMITS[textIn(row, "limit")]?.toLowerCase()}`}
    </p>
  );
}

export function Predicted({ prediction }: { prediction: Prediction }) {
  const [row] = rowsOf(prediction);
  if (!row) return <NoRows page={prediction} />;
  const change = (numberIn(row, "predicted_ns") ?? 0) - (numberIn(row, "replayed_ns") ?? 0);
  const direction = change < 0 ? "shorter" : "longer";
  const share = formatCell(numberIn(row, "limit_share"), "share");
  const rank = row.limit_rank === null ? "" : `, mostly on rank ${row.limit_rank}`;
  return (
    <div class="prediction">
      <dl class="figures" aria-live="polite">
        <Figure
          label="Predicted step"
          value={formatCell(numberIn(row, "predicted_ns"), "duration")}
          note={change === 0 ? "unchanged" : `${formatDuration(Math.abs(change))} ${direction}`}
        />
        <Figure
          label="Speedup"
          value={formatCell(numberIn(row, "speedup"), "number")}
          note={row.phase ? `of ${row.phase} steps` : undefined}
        />
        <Figure
          label="Next limit"
          value={LIMITS[textIn(row, "limit")] ?? "–"}
          note={row.limit ? `${share} of the critical path${rank}` : undefined}
        />
      </dl>
      <Bars row={row} />
      <div class="prediction-notes">
        {row.note && <p class="caveat">{row.note}</p>}
        <p class="note">
          The replay keeps the recorded order of work, and tasks that come to overlap do not slow
          each other. The test of a prediction is to make the change.
        </p>
        <Command command={prediction.command} />
      </div>
    </div>
  );
}
