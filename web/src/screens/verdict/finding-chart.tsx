import { type Part, StackedBars } from "../../charts/stacked-bars";
import { report } from "../../data/report";
import { fileOf, numberIn, type Row, rowsOf, textIn } from "../../data/rows";
import { type Run, scopeWithoutRange, workersOf } from "../../data/store";
import { useTable } from "../../data/use-reply";
import { WithRows } from "../../ui/status";
import { stepBars, useStepParts } from "../step-time";

const BY_RANK = [
  "straggler",
  "imbalance",
  "pipeline_imbalance",
  "pipeline_bubble",
  "cpu_contention",
  "unexplained_wait",
  "exposed_comm",
];
const BY_STEP = [
  "slow_step",
  "periodic_work",
  "drift",
  "recompilation",
  "garbage_collection",
  "data_loading",
  "startup",
  "rotating_straggler",
];

const RANK_PARTS: Part[] = [
  { column: "compute_ns", label: "Computing", category: "compute" },
  { column: "overlap_ns", label: "Computing and communicating", category: "copy" },
  { column: "other_ns", label: "Neither", category: "other" },
  { column: "exposed_comm_ns", label: "Communicating or waiting", category: "comm" },
];

const MOST_STEPS = 120;

interface Props {
  run: Run;
  finding: Row;
}

function ByRank({ run, finding }: Props) {
  const reply = useTable({ ...scopeWithoutRange(run), worker: undefined, name: "ranks", limit: 0 });
  const culprit = fileOf(run, finding)?.worker;
  return (
    <figure class="finding-chart">
      <figcaption>The mean step of each rank</figcaption>
      <WithRows reply={reply}>
        {(page) => (
          <StackedBars
            parts={RANK_PARTS}
            bars={rowsOf(page).map((row) => ({
              label: fileOf(run, row)?.label ?? textIn(row, "worker"),
              row,
              total: numberIn(row, "step_ns") ?? 0,
              isMarked: fileOf(run, row)?.worker === culprit,
            }))}
          />
        )}
      </WithRows>
    </figure>
  );
}

function ByStep({ run, finding }: Props) {
  const file = fileOf(run, finding);
  const only = report ? {} : { worker: String(file?.worker), window: String(file?.window) };
  const reply = useTable(file ? { run: run.name, ...only, name: "steps", limit: 0 } : null);
  const parts = useStepParts(run);
  const rows = (reply.data ? rowsOf(reply.data) : []).filter((row) => fileOf(run, row) === file);
  const at = rows.findIndex((row) => row.step === finding.step);
  const first = Math.max(0, Math.min(at - MOST_STEPS / 2, rows.length - MOST_STEPS));
  const bars = stepBars(run, rows.slice(first, first + MOST_STEPS));
  if (!file || (reply.data && rows.length < 2)) return null;
  return (
    <figure class="finding-chart">
      <figcaption>
        {bars.length < rows.length ? `The steps around step ${finding.step}` : "Each step"}
        {run.files.length > 1 && ` of ${file.label}`}
      </figcaption>
      <WithRows reply={reply}>
        {() => (
          <StackedBars
            parts={parts}
            bars={bars.map((bar) => ({ ...bar, isMarked: bar.row.step === finding.step }))}
          />
        )}
      </WithRows>
    </figure>
  );
}

/** Nothing for a kind that is the same in every step and on every rank. */
export function FindingChart({ run, finding }: Props) {
  const kind = textIn(finding, "kind");
  if (BY_RANK.includes(kind) && workersOf(run).length > 1) return <ByRank {...{ run, finding }} />;
  if (BY_STEP.includes(kind) || kind === "imbalance") return <ByStep {...{ run, finding }} />;
  return null;
}
