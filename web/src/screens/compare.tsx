import { urlOf } from "../api";
import { type Run, state } from "../data/store";
import { useReply } from "../data/use-reply";
import { counted, formatDuration } from "../format";
import type { DiffRequest, StepTimes } from "../protocol";
import { select } from "../selection";
import { runOptions } from "../shell/run-options";
import { download } from "../table/download";
import { TableCard } from "../table/table-card";
import { useView } from "../table/use-view";
import { Card, Figure } from "../ui/card";
import { Choice, chosen, type Option } from "../ui/controls";
import { Empty } from "../ui/status";

const GROUPS: Option[] = [
  ["op", "Operator"],
  ["shape", "Operator and shape"],
  ["kernel", "Kernel"],
  ["module", "Module"],
];

const MEASURES: Option[] = [
  ["", "Automatic"],
  ["host", "Host time"],
  ["device", "Device time"],
];

function Median({ label, times }: { label: string; times: StepTimes }) {
  const note = `${counted(times.count, "step")}, mean ${formatDuration(times.mean_ns)}, spread ${formatDuration(times.spread_ns)}`;
  return <Figure label={label} value={formatDuration(times.median_ns)} note={note} />;
}

function Comparison({ run, runs }: { run: Run; runs: Option[] }) {
  const [after] = chosen(
    "after",
    runs.filter(([name]) => name !== run.name),
  );
  const [group] = chosen("by", GROUPS);
  const [measure] = chosen("measure", MEASURES);
  const subject = {
    before: run.name,
    after,
    group_by: group,
    measure: measure || undefined,
  } as DiffRequest;
  const view = useView("diff", subject);
  const request = { ...subject, ...view.paging };
  const reply = useReply("diff", request);
  const sides = (
    <>
      <Choice
        label="Before"
        value={run.name}
        options={runs}
        onChange={(name) => select({ run: name, after: name === after ? run.name : after })}
      />
      <Choice
        label="After"
        value={after}
        options={runs.filter(([name]) => name !== run.name)}
        onChange={(name) => select({ after: name })}
      />
      <button type="button" class="button" onClick={() => select({ run: after, after: run.name })}>
        Swap
      </button>
    </>
  );
  const controls = (
    <>
      <Choice
        label="Group by"
        value={group}
        options={GROUPS}
        onChange={(by) => select({ by, "diff.sort": undefined }, true)}
      />
      <Choice
        label="Measure"
        value={measure}
        options={MEASURES}
        onChange={(value) => select({ measure: value || undefined }, true)}
      />
    </>
  );
  return (
    <>
      <Card title="Step time" note="Over all ranks and steps" controls={sides}>
        {reply.data && (
          <>
            <p class="headline">{reply.data.headline}</p>
            <dl class="figures">
              <Median label="Median before" times={reply.data.before} />
              <Median label="Median after" times={reply.data.after} />
            </dl>
          </>
        )}
      </Card>
      <TableCard
        title="What changed"
        note="Per step"
        reply={reply}
        view={view}
        controls={controls}
        onDownload={() =>
          download(urlOf("diff", { ...request, offset: 0, limit: 0, format: "csv" }), "diff.csv")
        }
      />
    </>
  );
}

export function Compare({ run }: { run: Run }) {
  const runs = runOptions(state.value?.runs ?? []);
  if (runs.length > 1) return <Comparison run={run} runs={runs} />;
  return (
    <Card title="Step time">
      <Empty title="There is only one run">
        To compare two, put each run's traces in a folder of its own, and open the folder that holds
        both with stepscope view.
      </Empty>
    </Card>
  );
}
