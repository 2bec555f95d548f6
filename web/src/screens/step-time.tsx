import { type Bar, colourOf, type Part, partsIn, StackedBars } from "../charts/stacked-bars";
import { stretchLink } from "../data/links";
import { report } from "../data/report";
import { fileOf, numberIn, type Row, rowsOf } from "../data/rows";
import { type Run, scopeWithoutRange, workersOf } from "../data/store";
import { useTable } from "../data/use-reply";
import { formatCount, formatDuration, formatShare } from "../format";
import { Card } from "../ui/card";
import { WithRows } from "../ui/status";

export const STEP_PARTS: Part[] = [
  { column: "compute_ns", label: "GPU compute", category: "compute" },
  { column: "memcpy_ns", label: "GPU copies", category: "copy" },
  { column: "memset_ns", label: "GPU memsets", category: "annotation" },
  { column: "comm_ns", label: "Communication", category: "comm" },
  { column: "runtime_ns", label: "Runtime calls", category: "runtime" },
  { column: "data_loading_ns", label: "Data loading", category: "data_loading" },
  { column: "host_ns", label: "Host operators", category: "operator" },
  { column: "other_ns", label: "Python, other", category: "other" },
];

const MOST_BARS = 400;
/** With more ranks than this, bars of them all would say less than the heat map does. */
const MOST_RANKS = 8;

/** Where only the device was recorded, the rest of a step is not known to be Python's. */
export function useStepParts(run: Run): Part[] {
  const columns = useTable({ run: run.name, name: "traces", limit: 1 }).data?.columns ?? [];
  const counts = columns.filter(({ name }) => name === "operators" || name === "runtime_calls");
  if (counts.length === 0 || counts.some(({ sum }) => sum !== 0)) return STEP_PARTS;
  const hasKernels = columns.some(({ name, sum }) => name === "kernels" && sum);
  return STEP_PARTS.map((part) =>
    hasKernels && part.column === "other_ns" ? { ...part, label: "Idle, host not recorded" } : part,
  );
}

/** `summary` is a row of the runs table. */
export function MeanStep({ run, summary }: { run: Run; summary: Row }) {
  const parts = useStepParts(run);
  const whole = numberIn(summary, "step_ns") || 1;
  return (
    <table class="breakdown">
      <tbody>
        {partsIn(parts, [summary]).map(({ column, label, category }) => {
          const time = numberIn(summary, column) ?? 0;
          return (
            <tr key={column} data-part={column}>
              <th scope="row">{label}</th>
              <td class="breakdown-bar">
                <i style={{ width: `${(time / whole) * 100}%`, background: colourOf(category) }} />
              </td>
              <td>{formatDuration(time)}</td>
              <td class="note">{formatShare(time / whole)}</td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

export function stepBars(run: Run, rows: Row[]): Bar[] {
  const files = rows.map((row) => fileOf(run, row));
  const hasRanks = new Set(files.map((file) => file?.worker)).size > 1;
  return rows.map((row, at) => ({
    label: `${hasRanks ? `${files[at]?.label}, ` : ""}step ${row.step}`,
    row,
    total: numberIn(row, "duration_ns") ?? 0,
    href: stretchLink(files[at], row),
    caveat: row.is_cut ? "Recording cut this step short." : undefined,
  }));
}

export function StepBars({ run }: { run: Run }) {
  const scope = scopeWithoutRange(run);
  const workers = workersOf(run);
  const only = !report && !scope.worker && workers.length > MOST_RANKS ? workers[0] : undefined;
  const worker = only ? String(only.worker) : scope.worker;
  const reply = useTable({ ...scope, worker, name: "steps", limit: MOST_BARS });
  const parts = useStepParts(run);
  const total = reply.data?.total ?? 0;
  const notes = [
    only && `Of ${only.label}`,
    total > MOST_BARS && `The first ${MOST_BARS} of ${formatCount(total)}`,
    !report && total > 0 && "Click one to see it in the timeline",
  ];
  return (
    <Card title="Steps" note={notes.filter(Boolean).join(". ")}>
      <WithRows reply={reply}>
        {(page) => <StackedBars bars={stepBars(run, rowsOf(page))} parts={parts} />}
      </WithRows>
    </Card>
  );
}
