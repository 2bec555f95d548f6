import "./screens.css";
import "./verdict/verdict.css";
import { useRef } from "preact/hooks";
import { screenLink } from "../data/links";
import { numberIn, type Row, rowsOf, textIn } from "../data/rows";
import { type Run, scopeWithoutRange } from "../data/store";
import { type Reply, useTable } from "../data/use-reply";
import { counted, formatCell, formatCount } from "../format";
import { DataTable } from "../table/data-table";
import { Card, Figure } from "../ui/card";
import { Icon } from "../ui/icon";
import { Loaded } from "../ui/status";
import { Failures, Findings, type Verdict } from "./findings";
import { MeanStep, StepBars } from "./step-time";
import { Budget } from "./verdict/budget";
import { hasSteps } from "./verdict/standing";
import { Dumps, SnapshotPeak } from "./verdict/stepless";

function Headline({ summary, basis }: { summary: Row; basis: string }) {
  const count = (column: string): number => numberIn(summary, column) ?? 0;
  const time = (column: string): string => formatCell(numberIn(summary, column), "duration");
  const busy = numberIn(summary, "gpu_utilization");
  const absent =
    count("world_size") > count("ranks") ? ` of ${formatCount(count("world_size"))}` : "";
  const range = `median ${time("median_step_ns")}, ${time("min_step_ns")} to ${time("max_step_ns")}`;
  const spread = count("steps") > 1 ? range : counted(count("steps"), "step");
  const phase = textIn(summary, "phase");
  const notes = [
    `${phase && `${phase}: `}${spread}`,
    basis === "inferred" && "steps are inferred",
    basis !== "cut" &&
      count("cut_steps") &&
      `${counted(count("cut_steps"), "cut-off step")} left out`,
    count("warm_up_steps") && `${counted(count("warm_up_steps"), "slow first step")} left out`,
  ];
  const isWhole = basis === "whole_trace";
  const steps = isWhole ? "" : `, ${counted(count("steps"), "step")} in all`;
  return (
    <dl class="figures">
      <Figure
        label={isWhole ? "Whole trace" : "Mean step"}
        value={time("step_ns")}
        note={isWhole ? "no steps found" : notes.filter(Boolean).join("; ")}
      />
      <Figure
        label="GPU busy"
        value={formatCell(busy, "share")}
        note={
          count("devices")
            ? `${count("devices")} × ${textIn(summary, "device_name") || "GPU"}`
            : "no GPU work"
        }
      />
      <Figure
        label="Ranks"
        value={`${formatCount(count("ranks"))}${absent}`}
        note={`${counted(count("files"), "trace")}${steps}`}
      />
      <Figure
        label="Trace health"
        value={count("partial_files") ? "Incomplete" : "Nothing lost"}
        note={
          count("partial_files")
            ? `${counted(count("partial_files"), "trace")} lost events or links`
            : "no events or links are missing"
        }
      />
    </dl>
  );
}

function Health({ run }: { run: Run }) {
  const reply = useTable({ ...scopeWithoutRange(run), name: "defects", limit: 0 });
  const order = ["partial", "repaired", "note"];
  const byKind = new Map<string, Row[]>();
  const rows = reply.data ? rowsOf(reply.data) : [];
  rows.sort((a, b) => order.indexOf(textIn(a, "severity")) - order.indexOf(textIn(b, "severity")));
  for (const row of rows)
    byKind.set(textIn(row, "kind"), [...(byKind.get(textIn(row, "kind")) ?? []), row]);
  const all = rows.length > 0 && (
    <a href={screenLink("tables", { table: "defects" })}>All defects</a>
  );
  return (
    <Card title="Trace health" controls={all}>
      <Loaded reply={reply}>
        {() =>
          rows.length === 0 ? (
            <p class="all-clear">
              <Icon name="check" />
              No faults were found in the traces.
            </p>
          ) : (
            <ul class="defects">
              {[...byKind].map(([kind, [first = {}, ...others]]) => (
                <li key={kind}>
                  <span class={`badge ${first.severity}`}>{first.severity}</span>
                  <p>
                    {first.message}
                    {others.length > 0 && (
                      <span class="note">
                        {" "}
                        Likewise in {counted(others.length, "other trace")}.
                      </span>
                    )}
                  </p>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

/** One reply for all the tables of the verdict, so that no part of it is shown without the rest. */
function useVerdict(run: Run): Reply<Verdict> {
  const scope = scopeWithoutRange(run);
  const replies = [
    useTable({ ...scope, name: "standing" }),
    useTable({ ...scope, name: "runs" }),
    useTable({ ...scope, name: "findings" }),
    useTable({ ...scope, name: "budget" }),
    useTable({ ...scope, name: "phases" }),
  ];
  const last = useRef<Verdict | undefined>(undefined);
  const loading = replies.some((reply) => reply.loading);
  const failed = replies.find((reply) => reply.error);
  if (failed) return { ...failed, data: undefined };
  if (!loading) {
    const [standing, summary, findings = [], budget = [], phases = []] = replies.map(({ data }) =>
      data ? rowsOf(data) : [],
    );
    const rows = { standing: standing?.[0] ?? {}, summary: summary?.[0] ?? {} };
    last.current = { run, ...rows, findings, budget, phases };
  }
  return { data: last.current, loading };
}

const BUDGET_NOTES: Record<string, string> = {
  whole_trace: "Of the whole trace, since no steps were found",
  cut: "No step was recorded whole, so do not rely on it",
};

function OfSteps({ verdict }: { verdict: Verdict }) {
  const { run, standing, summary } = verdict;
  const isWhole = standing.basis === "whole_trace";
  const note = BUDGET_NOTES[textIn(standing, "basis")];
  return (
    <>
      <Card title="Budget" note={note ?? "What the mean step is spent on, and what can be saved"}>
        {verdict.budget.length > 0 && <Budget {...verdict} />}
        <Headline summary={summary} basis={textIn(standing, "basis")} />
      </Card>
      <Findings verdict={verdict} />
      <div class={isWhole && run.files.length === 1 ? "columns stacked" : "columns"}>
        <Card
          title={isWhole ? "Where the time goes" : "Where a step goes"}
          note={isWhole ? "Parts add up to the trace" : "The mean step; parts add up to it"}
        >
          <MeanStep run={run} summary={summary} />
        </Card>
        {!(isWhole && run.files.length === 1) && <StepBars run={run} />}
      </div>
      {Boolean(summary.devices) && (
        <DataTable run={run} name="gpu" title="GPU" request={scopeWithoutRange(run)} />
      )}
    </>
  );
}

export function Overview({ run }: { run: Run }) {
  return (
    <Loaded reply={useVerdict(run)}>
      {(verdict) => (
        <div class="overview">
          <Failures verdict={verdict} />
          {hasSteps(verdict.standing) ? (
            <OfSteps verdict={verdict} />
          ) : (
            <Findings verdict={verdict} />
          )}
          {verdict.standing.basis === "snapshots" && <SnapshotPeak run={run} />}
          {verdict.standing.basis === "dumps" && <Dumps run={run} standing={verdict.standing} />}
          <Health run={run} />
        </div>
      )}
    </Loaded>
  );
}
