// A server's steps against their batches, with a plot for each phase: their sizes are far apart.
import "./serving.css";
import { colourOf } from "../charts/stacked-bars";
import { ticks } from "../charts/ticks";
import { useWidth } from "../charts/use-width";
import { stretchLink } from "../data/links";
import { report } from "../data/report";
import { fileOf, numberIn, type Row, rowsOf, textIn } from "../data/rows";
import { type Run, scopeWithoutRange, workersOf } from "../data/store";
import { useTable } from "../data/use-reply";
import { counted, formatCell, formatCount, formatDuration } from "../format";
import type { Category } from "../protocol";
import { DataTable, rowsLeftOff } from "../table/data-table";
import { Card } from "../ui/card";
import { Empty, Loaded, Message } from "../ui/status";
import { type Tip, tipped } from "../ui/tooltip";

const PHASES: Record<string, { title: string; category: Category }> = {
  prefill: { title: "Prefill", category: "comm" },
  decode: { title: "Decode", category: "compute" },
  mixed: { title: "Mixed", category: "copy" },
};

const MOST_STEPS = 20_000;
const [LEFT, TOP, HEIGHT, AXIS] = [56, 10, 230, 36];

export function useIsServing(run?: Run): boolean {
  const reply = useTable(run ? { run: run.name, name: "phases" } : null);
  return Boolean(reply.data && rowsOf(reply.data).some((row) => textIn(row, "phase") in PHASES));
}

interface Dot {
  row: Row;
  size: number;
  time: number;
}

/** The line of the phases table, if it has one for this measure of the batch. */
function fitOf(phase: Row, unit: string): { fixed: number; each: number } | undefined {
  const [fixed, each] = [numberIn(phase, "fixed_ns"), numberIn(phase, `per_${unit}_ns`)];
  return fixed === null || each === null ? undefined : { fixed, each };
}

function tipOf(run: Run, { row, time }: Dot): Tip {
  return {
    title: `${fileOf(run, row)?.label}, step ${row.step}`,
    text: row.is_cut ? "Recording cut this step short." : undefined,
    lines: [
      ["Step time", formatDuration(time)],
      ["Tokens", formatCell(numberIn(row, "tokens"), "count")],
      ["Requests", formatCell(numberIn(row, "requests"), "count")],
    ],
  };
}

function Scatter(props: { run: Run; dots: Dot[]; phase: Row; unit: string; colour: string }) {
  const { run, dots, unit, colour } = props;
  const [box, width] = useWidth();
  const right = Math.max(width, 200) - 12;
  const sizes = dots.map((dot) => dot.size);
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  const widest = Math.max(1, most) * 1.08;
  const top = Math.max(1, ...dots.map((dot) => dot.time)) * 1.08;
  const x = (size: number): number => LEFT + (size / widest) * (right - LEFT);
  const y = (time: number): number => TOP + HEIGHT * (1 - time / top);
  const fit = fitOf(props.phase, unit);
  const fitted = (size: number): string =>
    fit ? `${x(size)},${y(fit.fixed + fit.each * size)}` : "";
  // Of dots on one pixel, only the last could be seen or clicked.
  const visible = new Map(
    dots.map((dot) => [`${Math.round(x(dot.size))} ${Math.round(y(dot.time))}`, dot]),
  );
  return (
    <div class="chart">
      <div ref={box}>
        <svg class="plot" height={TOP + HEIGHT + AXIS} aria-label={`Step time against ${unit}s`}>
          {ticks(0, top, 5).map((tick) => (
            <g key={tick}>
              <path class="rule" d={`M${LEFT},${y(tick)}H${right}`} />
              <text x={LEFT - 8} y={y(tick) + 4} text-anchor="end">
                {formatDuration(tick)}
              </text>
            </g>
          ))}
          {ticks(0, widest, (right - LEFT) / 70).map((tick) => (
            <text key={tick} x={x(tick)} y={TOP + HEIGHT + 16} text-anchor="middle">
              {formatCount(tick)}
            </text>
          ))}
          <text x={right} y={TOP + HEIGHT + AXIS - 4} text-anchor="end">
            {unit}s in the step
          </text>
          {fit && <path class="serving-fit" d={`M${fitted(least)}L${fitted(most)}`} />}
          {[...visible].map(([place, dot]) => (
            <a
              key={place}
              href={stretchLink(fileOf(run, dot.row), dot.row)}
              aria-label={`Step ${dot.row.step}`}
              {...tipped(() => tipOf(run, dot))}
            >
              <circle
                class={dot.row.is_cut ? "dot serving-cut" : "dot"}
                cx={x(dot.size)}
                cy={y(dot.time)}
                r={4}
                fill={colour}
              />
            </a>
          ))}
        </svg>
      </div>
      <p class="serving-law">
        {fit
          ? `A step takes ${formatDuration(fit.fixed)} + ${formatDuration(fit.each)} per ${unit}.`
          : "No line is fitted: the batch varies too little, or does not explain the times."}
        {dots.some((dot) => dot.row.is_cut) && " Faint steps were cut short by recording."}
      </p>
    </div>
  );
}

function Phase({ run, phase, steps }: { run: Run; phase: Row; steps: Row[] }) {
  const { title = "", category = "other" } = PHASES[textIn(phase, "phase")] ?? {};
  const unit = steps.some((row) => row.tokens !== null) ? "token" : "request";
  const dots = steps.flatMap((row): Dot[] => {
    const [size, time] = [numberIn(row, `${unit}s`), numberIn(row, "duration_ns")];
    return size === null || time === null ? [] : [{ row, size, time }];
  });
  const time = (column: string): string => formatCell(numberIn(phase, column), "duration");
  const rate = numberIn(phase, "tokens_per_s");
  const notes = [
    counted(steps.length, "step"),
    dots.length < steps.length && `${formatCount(steps.length - dots.length)} of unknown size`,
    phase.median_step_ns && `median ${time("median_step_ns")}, p99 ${time("p99_step_ns")}`,
    rate !== null && `${formatCell(rate, "number")} tokens/s`,
  ];
  return (
    <Card title={title}>
      <p class="serving-figures note">{notes.filter(Boolean).join(" · ")}</p>
      {dots.length > 0 ? (
        <Scatter run={run} dots={dots} phase={phase} unit={unit} colour={colourOf(category)} />
      ) : (
        <Empty>The marks of these steps do not give their tokens or requests.</Empty>
      )}
    </Card>
  );
}

export function Serving({ run }: { run: Run }) {
  const chosen = scopeWithoutRange(run);
  const workers = workersOf(run);
  // Ranks that share a model take the same steps, so the others would only repeat each dot.
  const only = !report && !chosen.worker && workers.length > 1 ? workers[0] : undefined;
  const scope = { ...chosen, worker: only ? String(only.worker) : chosen.worker };
  const phases = useTable({ ...scope, name: "phases" });
  const steps = useTable({ ...scope, name: "steps", limit: MOST_STEPS });
  const rows = steps.data ? rowsOf(steps.data) : [];
  const summaries = phases.data ? rowsOf(phases.data) : [];
  const present = Object.keys(PHASES).filter((name) => rows.some((row) => row.phase === name));
  const total = steps.data?.total ?? 0;
  const cut =
    total > MOST_STEPS
      ? `The plots have the first ${formatCount(MOST_STEPS)} of ${counted(total, "step")}.`
      : rowsLeftOff(run, "steps");
  const plots = () =>
    present.length === 0 ? (
      <Empty title="No serving steps">
        This screen shows the iterations that vLLM and SGLang mark as prefill or decode. There are
        none {only ? `on ${only.label}, the first` : "in this selection"}.
      </Empty>
    ) : (
      <>
        <p class="serving-lead note">
          Each dot is a step{only && ` of ${only.label}; the other ranks can be chosen above`}.
          {!report && " Click one to see it in the timeline."}
        </p>
        <div class="serving-phases">
          {present.map((name) => (
            <Phase
              key={name}
              run={run}
              phase={summaries.find((row) => row.phase === name) ?? { phase: name }}
              steps={rows.filter((row) => row.phase === name)}
            />
          ))}
        </div>
      </>
    );
  return (
    <>
      {cut && <Message kind="warning">{cut}</Message>}
      <Loaded
        reply={{ ...steps, data: phases.data && steps.data, error: phases.error ?? steps.error }}
      >
        {plots}
      </Loaded>
      <DataTable
        run={run}
        name="phases"
        title="Phases"
        note={only && `Of ${only.label}`}
        request={scope}
      />
    </>
  );
}
