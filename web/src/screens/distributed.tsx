import { useMemo } from "preact/hooks";
import type { Heat } from "../charts/heat-canvas";
import { HeatMap } from "../charts/heat-map";
import { type Bar, type Part, StackedBars } from "../charts/stacked-bars";
import { screenLink, stretchLink } from "../data/links";
import { report } from "../data/report";
import { fileOf, numberIn, rowsOf } from "../data/rows";
import { type Run, scopeWithoutRange, workersOf } from "../data/store";
import { useTable } from "../data/use-reply";
import type { Scope, TablePage } from "../protocol";
import { select } from "../selection";
import { DataTable, rowsLeftOff } from "../table/data-table";
import { Card } from "../ui/card";
import { Choice, chosen, type Option } from "../ui/controls";
import { WithRows } from "../ui/status";
import { LateRank } from "./ranks/late-rank";
import { PipelineSchedule } from "./ranks/pipeline";
import { STEP_PARTS } from "./step-time";

const MEASURES: Option[] = [
  ["duration_ns", "Step time"],
  ["wait_ns", "Waiting for other ranks"],
  ...STEP_PARTS.map((part): Option => [part.column, part.label]),
];

const RANK_PARTS: Part[] = [
  { column: "compute_ns", label: "Computing only", category: "compute" },
  { column: "overlap_ns", label: "Both", category: "copy" },
  { column: "exposed_comm_ns", label: "Communicating only", category: "comm" },
  { column: "other_ns", label: "Neither", category: "other" },
];

/** Ranks run across, as the page is wide and there may be hundreds. */
function heatOf(run: Run, page: TablePage, measure: string): Heat {
  const rows = rowsOf(page);
  const files = rows.map((row) => fileOf(run, row));
  const workers = workersOf(run);
  const columnOf = new Map(workers.map((file, at) => [file.worker, at]));
  const lines = new Map<string, { window: number; step: number; cells: Heat["cells"][number] }>();
  // Steps that recording cut short would stretch the scale, and hide the differences that matter.
  const hasWhole = rows.some((row) => !row.is_cut);
  rows.forEach((row, at) => {
    const file = files[at];
    if (!file || (row.is_cut && hasWhole)) return;
    const step = numberIn(row, "step") ?? 0;
    const key = `${file.window} ${step}`;
    const line = lines.get(key) ?? { window: file.window, step, cells: [] };
    lines.set(key, line);
    const value = numberIn(row, measure);
    if (value === null) return;
    line.cells[columnOf.get(file.worker) ?? 0] = { value, link: () => stretchLink(file, row) };
  });
  const ordered = [...lines.values()].sort((a, b) => a.window - b.window || a.step - b.step);
  const repeats = new Set(ordered.map((line) => line.step)).size < ordered.length;
  return {
    columns: workers.map((file) => file.label),
    rows: ordered.map((line) => `step ${repeats ? `${line.window}/` : ""}${line.step}`),
    cells: ordered.map((line) => line.cells),
  };
}

function RanksBySteps({ run, scope }: { run: Run; scope: Scope }) {
  const reply = useTable({ ...scope, name: "steps", limit: 0 });
  const page = reply.data;
  const recorded = MEASURES.filter(([name]) =>
    page?.columns.some((it) => it.name === name && it.max),
  );
  const [measure, label] = chosen("measure", recorded);
  const heat = useMemo(() => page && heatOf(run, page, measure), [run, page, measure]);
  const hint =
    measure === "wait_ns"
      ? "A straggler is the rank that waits least"
      : !report && "Click a cell to see it in the timeline";
  const controls = recorded.length > 0 && (
    <Choice
      label="Colour by"
      value={measure}
      options={recorded}
      onChange={(value) => select({ measure: value }, true)}
    />
  );
  return (
    <Card title="Ranks and steps" note={rowsLeftOff(run, "steps") ?? hint} controls={controls}>
      <WithRows reply={reply}>{() => heat && <HeatMap heat={heat} measure={label} />}</WithRows>
    </Card>
  );
}

function rankBars(run: Run, page: TablePage, total: string): Bar[] {
  return rowsOf(page).map((row) => {
    const file = fileOf(run, row);
    const href =
      report || !file ? undefined : screenLink("distributed", { worker: String(file.worker) });
    return { label: file?.label ?? "process", row, total: numberIn(row, total) ?? 0, href };
  });
}

const WAIT_PARTS: Part[] = [
  { column: "wait_ns", label: "Waiting for other ranks", category: "sync" },
];

function Pipeline({ run, scope }: { run: Run; scope: Scope }) {
  if (!useTable({ ...scope, name: "stages", limit: 1 }).data?.total) return null;
  return (
    <>
      <PipelineSchedule run={run} />
      <DataTable run={run} name="stages" title="Stages" request={scope} />
    </>
  );
}

export function Distributed({ run }: { run: Run }) {
  // The charts compare ranks, so a chosen rank narrows only the collectives.
  const scope = { ...scopeWithoutRange(run), worker: undefined };
  const ranks = useTable({ ...scope, name: "ranks", limit: 0 });
  const hasWaits = ranks.data?.columns.some((column) => column.name === "wait_ns" && column.max);
  return (
    <>
      {workersOf(run).length > 1 && <LateRank run={run} scope={scope} ranks={ranks} />}
      <Pipeline run={run} scope={scope} />
      <RanksBySteps run={run} scope={scope} />
      <div class={workersOf(run).length > 64 ? "columns stacked" : "columns even"}>
        <Card title="Compute and communication" note="In each rank's mean step">
          <WithRows reply={ranks}>
            {(page) => <StackedBars bars={rankBars(run, page, "step_ns")} parts={RANK_PARTS} />}
          </WithRows>
        </Card>
        {Boolean(hasWaits) && (
          <Card title="Waiting" note="In collectives, per step. A straggler has the least">
            <WithRows reply={ranks}>
              {(page) => <StackedBars bars={rankBars(run, page, "wait_ns")} parts={WAIT_PARTS} />}
            </WithRows>
          </Card>
        )}
      </div>
      <DataTable run={run} name="ranks" title="Ranks" request={scope} />
      <DataTable
        run={run}
        name="collectives"
        title="Collectives"
        note="Each one's time is waiting for the last rank, then transfer"
      />
    </>
  );
}
