import { colourOf } from "../../charts/stacked-bars";
import { numberIn, type Row, rowsOf, textIn } from "../../data/rows";
import { type Run, scopeWithoutRange } from "../../data/store";
import { useTable } from "../../data/use-reply";
import { counted, formatCell, formatDuration, formatShare } from "../../format";
import type { Category } from "../../protocol";
import { select } from "../../selection";
import { Loaded } from "../../ui/status";
import { tipped } from "../../ui/tooltip";
import { categoryOfFinding } from "./colours";

interface Slice {
  part: string;
  label: string;
  meaning: string;
  category: Category;
  time: number;
  share: number;
  isFinding: boolean;
}

/** As in the summary. */
const LEAST_SHARE = 0.001;

function slicesOf(budget: Row[], findings: Row[]): Slice[] {
  const hasRoofline = budget[0]?.part === "roofline";
  const fixed: Record<string, [string, Category, string]> = {
    roofline: [
      "Computation at the roofline",
      "compute",
      "The least that the device's limits allow for the operators with a work model.",
    ],
    computation: [
      hasRoofline ? "Other computation" : "Computation",
      hasRoofline ? "operator" : "compute",
      "Time in kernels, or in operators without a GPU, that no finding would save.",
    ],
    unexplained: ["Unexplained", "idle", "Time outside computation that no finding accounts for."],
  };
  const slices = budget.map((row): Slice => {
    const part = textIn(row, "part");
    const finding = findings.find((own) => own.kind === part);
    const [label, category, meaning] = fixed[part] ?? [
      finding ? textIn(finding, "title") : part.replaceAll("_", " "),
      categoryOfFinding(findings, part),
      "As much of its saving as the parts before it leave.",
    ];
    const [time, share] = [numberIn(row, "mean_ns") ?? 0, numberIn(row, "share") ?? 0];
    return { part, label, meaning, category, time, share, isFinding: finding !== undefined };
  });
  return slices.filter((slice) => slice.share >= LEAST_SHARE);
}

function openFinding(kind: string): void {
  select({ finding: kind }, true);
  document.querySelector(`[data-finding="${CSS.escape(kind)}"]`)?.scrollIntoView();
}

function Picture({ budget, findings }: { budget: Row[]; findings: Row[] }) {
  const slices = slicesOf(budget, findings);
  // Without findings, the note on what is unexplained is the verdict, and stands in their place.
  const notes = budget.filter((row) => row.note && (row.part !== "unexplained" || findings.length));
  return (
    <>
      <div class="budget-bar" aria-hidden="true">
        {slices.map((slice) => (
          <i
            key={slice.part}
            style={{ flexGrow: slice.share * 1000, background: colourOf(slice.category) }}
            {...tipped(() => ({
              title: `${slice.label}: ${formatDuration(slice.time)} · ${formatShare(slice.share)}`,
              text: slice.meaning,
            }))}
          />
        ))}
      </div>
      <ul class="budget-parts">
        {slices.map(({ part, label, category, time, share, isFinding }) => (
          <li key={part} data-budget={part}>
            <i class="swatch" style={{ background: colourOf(category) }} />
            {isFinding ? (
              <button type="button" onClick={() => openFinding(part)}>
                {label}
              </button>
            ) : (
              <span>{label}</span>
            )}
            <b>{formatShare(share)}</b>
            <span class="note">{formatDuration(time)}</span>
          </li>
        ))}
      </ul>
      {notes.length > 0 && <p class="note">{notes.map((row) => row.note).join(" ")}</p>}
    </>
  );
}

function OtherPhase({ run, phase, findings }: { run: Run; phase: string; findings: Row[] }) {
  const reply = useTable({ ...scopeWithoutRange(run), name: "budget", phase });
  return (
    <Loaded reply={reply}>{(page) => <Picture budget={rowsOf(page)} findings={findings} />}</Loaded>
  );
}

/** `rows` are those of the phases table that one budget covers. */
function PhaseHeading({ name, step, rows }: { name: string; step: number | null; rows: Row[] }) {
  const sum = (column: string): number =>
    rows.reduce((total, row) => total + (numberIn(row, column) ?? 0), 0);
  return (
    <h3>
      {name || "Unknown phase"} <b>{formatCell(step, "duration")}</b>
      <span class="note">
        {counted(sum("steps"), "step")}, {formatShare(sum("share"))} of the time
      </span>
    </h3>
  );
}

interface Props {
  run: Run;
  /** The run's row in the runs table. */
  summary: Row;
  /** Of the main phase. */
  budget: Row[];
  phases: Row[];
  findings: Row[];
}

export function Budget({ run, summary, budget, phases, findings }: Props) {
  const main = textIn(summary, "phase");
  const isMain = (row: Row): boolean => main.split("+").includes(textIn(row, "phase"));
  const others = phases.filter((row) => !isMain(row));
  return (
    <>
      <div class="budget" data-phase={main}>
        {others.length > 0 && (
          <PhaseHeading
            name={main}
            step={numberIn(summary, "step_ns")}
            rows={phases.filter(isMain)}
          />
        )}
        <Picture budget={budget} findings={findings} />
      </div>
      {others.map((row) => {
        const phase = textIn(row, "phase");
        return (
          <div class="budget lesser" key={phase} data-phase={phase}>
            <PhaseHeading name={phase} step={numberIn(row, "step_ns")} rows={[row]} />
            {phase && <OtherPhase run={run} phase={phase} findings={findings} />}
          </div>
        );
      })}
    </>
  );
}
