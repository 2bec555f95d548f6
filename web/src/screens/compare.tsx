import { useEffect, useRef } from "preact/hooks";
import { urlOf } from "../api";
import { type Run, state } from "../data/store";
import { useReply } from "../data/use-reply";
import { counted, formatDuration } from "../format";
import type { DiffRequest, StepTimes } from "../protocol";
import { select, selection } from "../selection";
import { download } from "../table/download";
import { TableCard } from "../table/table-card";
import { useView } from "../table/use-view";
import { Card, Figure } from "../ui/card";
import { Choice, chosen, type Option } from "../ui/controls";
import { Empty, Message } from "../ui/status";
import { pairOf, type Side, sideNamed, sidesOf } from "./compare-sides";

const GROUPS: Option[] = [
  ["op", "Operator"],
  ["shape", "Operator and shape"],
  ["kernel", "Kernel"],
  ["module", "Module"],
  ["function", "Python function"],
];

const MEASURES: Option[] = [
  ["", "Automatic"],
  ["host", "Host time"],
  ["device", "Device time"],
];

function Median({ label, times }: { label: string; times: StepTimes }) {
  const note = `${counted(times.count, "step")}, mean ${formatDuration(times.mean_ns)}, p99 ${formatDuration(times.p99_ns)}`;
  return <Figure label={label} value={formatDuration(times.median_ns)} note={note} />;
}

function choose(before: Side, after: Side, replace = false): void {
  select({ before: before.name, after: after.name }, replace);
}

function Comparison({ before, after, all }: { before: Side; after: Side; all: Side[] }) {
  const options = all.map(
    (side): Option => [
      side.name,
      side.name === side.run && side.files.length > 1 ? `${side.label} (all files)` : side.label,
    ],
  );
  const named = (name: string): Side => all.find((side) => side.name === name) ?? before;
  const [group] = chosen("by", GROUPS);
  const [measure] = chosen("measure", MEASURES);
  const subject = {
    before: before.name,
    after: after.name,
    group_by: group,
    measure: measure || undefined,
  } as DiffRequest;
  const view = useView("diff", subject);
  const request = { ...subject, ...view.paging };
  const reply = useReply("diff", request);
  // The last answer stays while the next loads, but not under the names of other sides.
  const pair = JSON.stringify([before.name, after.name]);
  const answered = useRef("");
  if (!reply.loading) answered.current = pair;
  const isCurrent = answered.current === pair;
  const sides = (
    <>
      <Choice
        label="Before"
        value={before.name}
        options={options}
        onChange={(name) => choose(named(name), name === after.name ? before : after)}
      />
      <Choice
        label="After"
        value={after.name}
        options={options}
        onChange={(name) => choose(name === before.name ? after : before, named(name))}
      />
      <button type="button" class="button" onClick={() => choose(after, before)}>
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
      <Card title="Step time" note="Ranks that take a step together count once" controls={sides}>
        {reply.data && isCurrent && (
          <>
            <p class="headline">
              From <strong>{before.label}</strong> to <strong>{after.label}</strong>.{" "}
              {reply.data.headline}
            </p>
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
  const all = sidesOf(state.value?.runs ?? []);
  const named = selection.value;
  const pair = pairOf(all, run.name, named);
  const absent = [named.before, named.after].filter((name) => name && !sideNamed(all, name));
  // Once named, the sides stay as they are when other runs arrive.
  useEffect(() => {
    if (pair && absent.length === 0 && !(named.before && named.after)) choose(...pair, true);
  });
  if (absent.length > 0) {
    return (
      <Message kind="warning">
        <p>There is no run or trace named {absent.join(" or ")}.</p>
        <button
          type="button"
          class="link"
          onClick={() => select({ before: undefined, after: undefined })}
        >
          Choose others
        </button>
      </Message>
    );
  }
  if (pair) return <Comparison before={pair[0]} after={pair[1]} all={all} />;
  return (
    <Card title="Step time">
      <Empty title="There is only one trace">
        To compare two traces or runs, name both to stepscope view, or a folder that holds both.
      </Empty>
    </Card>
  );
}
