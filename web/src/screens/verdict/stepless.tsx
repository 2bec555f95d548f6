// What the overview shows of memory snapshots and flight-recorder dumps, which have no steps.
import { screenLink } from "../../data/links";
import { fileOf, numberIn, type Row, rowsOf, textIn } from "../../data/rows";
import { type Run, scopeWithoutRange } from "../../data/store";
import { useTable } from "../../data/use-reply";
import { counted, formatCell, formatCount } from "../../format";
import { Card, Figure } from "../../ui/card";
import { WithRows } from "../../ui/status";

function Uses({ run, peak }: { run: Run; peak: Row }) {
  const reply = useTable({ ...scopeWithoutRange(run), name: "memory_uses", limit: 0 });
  const isOfPeak = (row: Row): boolean =>
    ["worker", "window", "device"].every((column) => row[column] === peak[column]);
  return (
    <WithRows reply={reply}>
      {(page) => (
        <table class="breakdown">
          <tbody>
            {rowsOf(page)
              .filter(isOfPeak)
              .map((row) => (
                <tr key={textIn(row, "use")} data-use={row.use}>
                  <th scope="row">{row.use}</th>
                  <td class="breakdown-bar">
                    <i style={{ width: `${Math.min(1, numberIn(row, "share") ?? 0) * 100}%` }} />
                  </td>
                  <td>{formatCell(numberIn(row, "bytes"), "bytes")}</td>
                  <td class="note">{formatCell(numberIn(row, "share"), "share")}</td>
                </tr>
              ))}
          </tbody>
        </table>
      )}
    </WithRows>
  );
}

function Peak({ run, devices }: { run: Run; devices: Row[] }) {
  const size = (row: Row): number => numberIn(row, "peak_allocated_bytes") ?? 0;
  const peak = devices.reduce((most, row) => (size(row) > size(most) ? row : most));
  const allocations = numberIn(peak, "allocations") ?? 0;
  const file = run.files.length > 1 ? fileOf(run, peak)?.path.split("/").at(-1) : undefined;
  return (
    <>
      <Uses run={run} peak={peak} />
      <dl class="figures">
        <Figure
          label={allocations > 0 ? "Peak" : "In use"}
          value={formatCell(size(peak), "bytes")}
          note={`on ${peak.device}${file ? ` in ${file}` : ""}`}
        />
        <Figure
          label="Reserved"
          value={formatCell(numberIn(peak, "peak_reserved_bytes"), "bytes")}
          note="at most, by the caching allocator"
        />
        <Figure
          label="History"
          value={allocations > 0 ? formatCount(allocations) : "None"}
          note={allocations > 0 ? "allocations" : "so the peak is unknown"}
        />
        <Figure
          label="Snapshots"
          value={formatCount(run.files.length)}
          note={counted(devices.length, "device")}
        />
      </dl>
    </>
  );
}

export function SnapshotPeak({ run }: { run: Run }) {
  const reply = useTable({ ...scopeWithoutRange(run), name: "memory", limit: 0 });
  return (
    <Card
      title="What holds the memory"
      note="On the fullest device"
      controls={<a href={screenLink("memory")}>Every line and stack</a>}
    >
      <WithRows reply={reply}>{(page) => <Peak run={run} devices={rowsOf(page)} />}</WithRows>
    </Card>
  );
}

export function Dumps({ run, standing }: { run: Run; standing: Row }) {
  return (
    <Card
      title="Flight-recorder dumps"
      controls={<a href={screenLink("tables", { table: "collectives" })}>Every call</a>}
    >
      <p class="all-clear">
        {counted(run.files.length, "dump")}. Dumps list collectives, and know nothing of steps or
        operators.
        {standing.missing && ` No dump: ${standing.missing}. Put all ranks' dumps in one folder.`}
      </p>
    </Card>
  );
}
