// One step of a pipeline, with a row for each stage.
import { colourOf, Legend } from "../../charts/stacked-bars";
import { ticks } from "../../charts/ticks";
import { useWidth } from "../../charts/use-width";
import { stretchLink } from "../../data/links";
import { report } from "../../data/report";
import { type Run, scopeWithoutRange } from "../../data/store";
import { useReply } from "../../data/use-reply";
import { formatDuration, formatShare } from "../../format";
import type { Activity, Category, Schedule, StageRow } from "../../protocol";
import { select, selection } from "../../selection";
import { Card } from "../../ui/card";
import { Choice, type Option } from "../../ui/controls";
import { Empty, Loaded } from "../../ui/status";
import { tipped } from "../../ui/tooltip";

const ACTIVITIES: Record<Activity, { label: string; category: Category; letter?: string }> = {
  forward: { label: "Forward", category: "operator", letter: "F" },
  backward: { label: "Backward", category: "compute", letter: "B" },
  rest: { label: "Optimizer and the rest", category: "copy" },
  transfer: { label: "Transfer", category: "comm" },
  bubble: { label: "Bubble: waiting for another stage", category: "idle" },
};

const TOP = 20;
const RIGHT = 52;

function Stages({ run, stages }: { run: Run; stages: StageRow[] }) {
  const [box, width] = useWidth();
  const isNarrow = width < 560;
  const [left, right] = [isNarrow ? 54 : 116, Math.max(width, 240) - RIGHT];
  const row = stages.length > 12 ? 18 : 30;
  const from = Math.min(...stages.map((stage) => stage.start_ns));
  const length = Math.max(1, ...stages.map((stage) => stage.end_ns - from));
  const x = (time: number): number => left + ((time - from) / length) * (right - left);
  const stageRow = (stage: StageRow, at: number) => {
    const file = run.files[stage.file];
    const offset = file?.clock_offset_ns ?? 0;
    const block = ([activity, start, end]: StageRow["blocks"][number]) => {
      const { label, category, letter } = ACTIVITIES[activity];
      const wide = x(end) - x(start);
      const tip = { title: `${label}, ${formatDuration(end - start)}`, text: file?.label };
      return (
        <a
          key={`${activity} ${start}`}
          href={stretchLink(file, { start_ns: start + offset, end_ns: end + offset })}
          aria-label={`Stage ${stage.stage}: ${tip.title}`}
          data-activity={activity}
          {...tipped(() => tip)}
        >
          <rect
            class={wide > 2 ? "block" : undefined}
            x={x(start)}
            width={wide}
            height={row - 4}
            fill={colourOf(category)}
          />
          {letter && wide > 13 && (
            <text
              class={`block-letter ${activity}`}
              x={x(start) + wide / 2}
              y={row / 2 + 2}
              text-anchor="middle"
            >
              {letter}
            </text>
          )}
        </a>
      );
    };
    return (
      <g key={stage.stage} data-stage={stage.stage} transform={`translate(0 ${TOP + at * row})`}>
        <text y={row / 2 + 2}>
          <tspan class="strong">stage {stage.stage}</tspan>
          {!isNarrow && ` · ${file?.label}`}
        </text>
        {stage.blocks.filter(([, start, end]) => x(end) - x(start) >= 0.1).map(block)}
        <text class="strong bubble-share" x={right + RIGHT} y={row / 2 + 2} text-anchor="end">
          {formatShare(stage.bubble_ns / Math.max(1, stage.end_ns - stage.start_ns))}
        </text>
      </g>
    );
  };
  const used = new Set<string>(stages.flatMap(({ blocks }) => blocks.map(([name]) => name)));
  const legend = Object.entries(ACTIVITIES).flatMap(([name, it]) => (used.has(name) ? [it] : []));
  return (
    <div class="chart">
      <div ref={box}>
        <svg
          class="plot schedule"
          height={TOP + stages.length * row}
          aria-label="The stages' schedule"
        >
          {ticks(0, length * 0.96, (right - left) / 100).map((tick) => (
            <text key={tick} x={x(from + tick)} y={12} text-anchor={tick ? "middle" : "start"}>
              {formatDuration(tick)}
            </text>
          ))}
          <text x={right + RIGHT} y={12} text-anchor="end">
            Bubble
          </text>
          {stages.map(stageRow)}
        </svg>
      </div>
      <Legend items={legend} />
      <p class="note">
        Where a row is blank, its rank is in another step, another collective, or idle.
      </p>
    </div>
  );
}

function stepOptions({ steps }: Schedule): Option[] {
  const hasWindows = new Set(steps.map(({ window }) => window)).size > 1;
  return steps.map(({ window, step }) => [
    `${window}/${step}`,
    hasWindows ? `${step} of window ${window}` : `${step}`,
  ]);
}

export function PipelineSchedule({ run }: { run: Run }) {
  const request = { ...scopeWithoutRange(run), draw: selection.value.draw };
  const reply = useReply("schedule", report ? null : request);
  const schedule = reply.data;
  const options = schedule ? stepOptions(schedule) : [];
  const controls = options.length > 0 && (
    <Choice
      label="Step drawn"
      value={options[schedule?.drawn ?? 0]?.[0] ?? ""}
      options={options}
      onChange={(draw) => select({ draw }, true)}
    />
  );
  const drawn = schedule?.stages.length ?? 0;
  const note =
    schedule && drawn > 0 && drawn < schedule.depth
      ? `Only ${drawn} of ${schedule.depth} stages have a trace of this step`
      : drawn > 0 && "One rank of each stage. Click a block to see it in the timeline";
  return (
    <Card title="Pipeline schedule" note={note} controls={controls}>
      {report ? (
        <Empty>The schedule is drawn from the traces. Open them with stepscope view.</Empty>
      ) : (
        <Loaded reply={reply}>
          {({ stages }) =>
            stages.length > 0 ? (
              <Stages run={run} stages={stages} />
            ) : (
              <Empty>No step of the pipeline is in this selection.</Empty>
            )
          }
        </Loaded>
      )}
    </Card>
  );
}
