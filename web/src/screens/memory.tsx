import { MemoryCurve } from "../charts/memory-curve";
import { report } from "../data/report";
import { numberIn, type Row, rowsOf, textIn } from "../data/rows";
import { type Run, selectedFile, selectedNumber } from "../data/store";
import { useReply, useTable } from "../data/use-reply";
import { formatBytes, formatCell } from "../format";
import type { TraceFile } from "../protocol";
import { select } from "../selection";
import { DataTable } from "../table/data-table";
import { Card, Figure } from "../ui/card";
import { Choice, chosen, type Option } from "../ui/controls";
import { Loaded, WithRows } from "../ui/status";

function Peaks({ row }: { row: Row }) {
  const bytes = (column: string): string => formatCell(numberIn(row, column), "bytes");
  const capacity = numberIn(row, "capacity_bytes");
  return (
    <dl class="figures">
      <Figure
        label="Peak allocated"
        value={bytes("peak_allocated_bytes")}
        note={row.peak_op ? `reached in ${row.peak_op}` : undefined}
      />
      <Figure
        label="Peak reserved"
        value={bytes("peak_reserved_bytes")}
        note={capacity ? `of ${formatBytes(capacity)}` : "by the caching allocator"}
      />
      <Figure
        label="At the start"
        value={bytes("initial_bytes")}
        note="in use when recording began"
      />
      <Figure label="Growth" value={bytes("growth_bytes")} note="from step to step, median" />
    </dl>
  );
}

function OneFile({ run, file, devices }: { run: Run; file: TraceFile; devices: Row[] }) {
  const tracks = useReply("tracks", { run: run.name, file: file.file });
  // GPUs first: theirs is the memory that runs out.
  const options = devices
    .map((row): Option => [textIn(row, "device"), textIn(row, "device")])
    .sort(([a], [b]) => Number(a === "cpu") - Number(b === "cpu"));
  const [device] = chosen("device", options);
  const row = devices.find((it) => it.device === device) ?? {};
  const at = selectedNumber("at");
  const request = {
    worker: `${file.worker}`,
    window: `${file.window}`,
    step: undefined,
    from: undefined,
    to: undefined,
  };
  const controls = (
    <>
      {at !== undefined && (
        <button type="button" class="button" onClick={() => select({ at: undefined }, true)}>
          Back to the peak
        </button>
      )}
      <Choice
        label="Device"
        value={device}
        options={options}
        onChange={(value) => select({ device: value }, true)}
      />
    </>
  );
  const whose = run.files.length > 1 ? `Of ${file.label}, window ${file.window}. ` : "";
  return (
    <>
      <Peaks row={row} />
      <Card
        title="Memory over time"
        note={`${whose}Click to see what is alive then; drag to zoom`}
        controls={controls}
      >
        <Loaded reply={tracks}>
          {({ counters }) => (
            <MemoryCurve
              run={run}
              file={file}
              counters={counters}
              device={device}
              peakAt={(numberIn(row, "peak_at_ns") ?? 0) - file.clock_offset_ns}
            />
          )}
        </Loaded>
      </Card>
      <DataTable
        run={run}
        name="memory_owners"
        title={at === undefined ? "Alive at the peak" : `Alive at ${formatCell(at, "instant")}`}
        request={{ ...request, at }}
        labels={{ at_peak_bytes: "Alive" }}
      />
      <DataTable
        run={run}
        name="allocations"
        title="Allocations"
        request={{ worker: request.worker, window: request.window }}
      />
    </>
  );
}

export function Memory({ run }: { run: Run }) {
  const file = selectedFile(run);
  const reply = useTable({
    run: run.name,
    worker: `${file?.worker}`,
    window: `${file?.window}`,
    name: "memory",
  });
  if (!file || !reply.data?.total) {
    return (
      <Card title="Memory over time">
        <WithRows reply={reply}>{() => null}</WithRows>
      </Card>
    );
  }
  if (report) {
    return (
      <>
        <DataTable run={run} name="memory" title="Peaks" />
        <DataTable run={run} name="memory_owners" title="Alive at the peak" />
      </>
    );
  }
  return <OneFile key={file.file} run={run} file={file} devices={rowsOf(reply.data)} />;
}
