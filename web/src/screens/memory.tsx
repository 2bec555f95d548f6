import { MemoryCurve, type Span } from "../charts/memory-curve";
import { filtersOf } from "../data/filters";
import { report } from "../data/report";
import { numberIn, type Row, rowsOf, textIn } from "../data/rows";
import { type Run, scopeOf, selectedFile, selectedNumber } from "../data/store";
import { useReply, useTable } from "../data/use-reply";
import { formatBytes, formatCell } from "../format";
import type { Scope, TraceFile } from "../protocol";
import { select } from "../selection";
import { DataTable } from "../table/data-table";
import { Card, Figure } from "../ui/card";
import { Choice, chosen, type Option } from "../ui/controls";
import { ClearFilters, Loaded, Message, WithRows } from "../ui/status";
import { PeakUses } from "./memory-uses";

/** The column is named for the peak, but a click may choose another instant. */
const ALIVE = { name: "memory_owners", labels: { at_peak_bytes: "Alive" } };

function Peaks({ row, hasChosenSteps }: { row: Row; hasChosenSteps: boolean }) {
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
      <Figure
        label="Growth"
        value={bytes("growth_bytes")}
        note={`from ${hasChosenSteps ? "one chosen step to the next" : "step to step"}, median`}
      />
    </dl>
  );
}

/** The chosen time. An allocation belongs to the step that the host is in. */
function chosenSpans(file: TraceFile, scope: Scope, steps: Row[]): Span[] {
  const range: Span = [scope.from ?? file.start_ns, scope.to ?? file.end_ns];
  const spans = steps
    .map((step): Span => {
      const start = (numberIn(step, "host_start_ns") ?? 0) - file.clock_offset_ns;
      const end = start + (numberIn(step, "host_duration_ns") ?? 0);
      return [Math.max(start, range[0]), Math.min(end, range[1])];
    })
    .filter(([from, to]) => from < to);
  return spans.length > 0 ? spans : [range];
}

function OneFile({ run, file, devices }: { run: Run; file: TraceFile; devices: string[] }) {
  // GPUs first: theirs is the memory that runs out.
  const options = devices
    .map((name): Option => [name, name])
    .sort(([a], [b]) => Number(a === "cpu") - Number(b === "cpu"));
  const [device] = chosen("device", options);
  const scope = { ...scopeOf(run), worker: `${file.worker}`, window: `${file.window}` };
  const tracks = useReply("tracks", { run: run.name, file: file.file });
  const peaks = useTable({ ...scope, name: "memory" });
  const hasChosenSteps = Boolean(scope.step || scope.phase);
  const steps = useTable(hasChosenSteps ? { ...scope, name: "steps", limit: 0 } : null);
  const row = peaks.data && rowsOf(peaks.data).find((it) => it.device === device);
  const peakAt = row && (numberIn(row, "peak_at_ns") ?? 0) - file.clock_offset_ns;
  const spans = chosenSpans(file, scope, steps.data ? rowsOf(steps.data) : []);
  const asked = selectedNumber("at");
  const isInside = spans.some(([from, to]) => asked !== undefined && from <= asked && asked <= to);
  const at = isInside ? asked : undefined;
  const moment = at === undefined ? "the peak" : formatCell(at, "instant");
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
  if (peaks.error) return <Message kind="error">{peaks.error}</Message>;
  const cuts = filtersOf(run, scope).filter((filter) => filter.cutsTraces);
  const whose = run.files.length > 1 ? `Of ${file.label}, window ${file.window}. ` : "";
  return (
    <>
      {row && <Peaks row={row} hasChosenSteps={hasChosenSteps} />}
      {peaks.data && !row && cuts.length > 0 && (
        <Message kind="warning">
          Nothing is allocated or freed on {device} in {cuts.map((cut) => cut.value).join(", ")}.{" "}
          <ClearFilters filters={cuts} />
        </Message>
      )}
      <Card
        title="Memory over time"
        note={`${whose}Click to see what is alive then; drag to zoom`}
        controls={controls}
      >
        <Loaded reply={{ ...tracks, loading: tracks.loading || peaks.loading || steps.loading }}>
          {({ counters }) => (
            <MemoryCurve
              run={run}
              file={file}
              counters={counters}
              device={device}
              peakAt={peakAt}
              chosenAt={at}
              spans={spans}
            />
          )}
        </Loaded>
      </Card>
      <PeakUses run={run} request={{ ...scope, device, at }} />
      {(row || at !== undefined) && (
        <DataTable
          {...ALIVE}
          run={run}
          title={`Alive at ${moment}`}
          note="By the operator that allocated it, and where"
          request={{ ...scope, device, at, nonzero: "at_peak_bytes", group_by: "module" }}
        />
      )}
      {row && (
        <DataTable
          run={run}
          name="allocations"
          title="Allocations"
          request={{ ...scope, device }}
        />
      )}
    </>
  );
}

function Exported({ run }: { run: Run }) {
  return (
    <>
      <DataTable
        run={run}
        name="memory"
        title="Peaks"
        note="The curve and the single allocations need `stepscope view`"
      />
      <PeakUses run={run} />
      <DataTable
        {...ALIVE}
        run={run}
        title="Alive at the peak"
        note={run.files.length > 1 ? "The peaks of all traces, added up" : undefined}
        request={{ nonzero: "at_peak_bytes" }}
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
  if (report) return <Exported run={run} />;
  const devices = rowsOf(reply.data).map((row) => textIn(row, "device"));
  return <OneFile key={file.path} run={run} file={file} devices={devices} />;
}
