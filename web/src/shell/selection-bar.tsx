import { describeRange } from "../data/filters";
import { keepOnly } from "../data/links";
import { report } from "../data/report";
import { type Run, selectedNumber, state } from "../data/store";
import { formatDuration } from "../format";
import { select, selection } from "../selection";
import { Choice, type Option } from "../ui/controls";
import { Icon } from "../ui/icon";
import { RankChooser } from "./rank-chooser";
import { ReportCut } from "./report-cut";
import { runOptions } from "./run-options";
import { Typed } from "./typed";

function TimeRange() {
  const from = selectedNumber("from");
  const to = selectedNumber("to");
  if (from === undefined && to === undefined) return null;
  const length = from === undefined || to === undefined ? "" : ` (${formatDuration(to - from)})`;
  return (
    <button
      type="button"
      class="chip"
      aria-label="Clear the time range"
      onClick={() => select({ from: undefined, to: undefined })}
    >
      {describeRange(from, to).replace("the start", "Start")}
      {length}
      <Icon name="close" />
    </button>
  );
}

const asOption = (value: string | number): Option => [`${value}`, `${value}`];

function Narrowing({ run }: { run: Run }) {
  const { window = "", step = "", phase = "" } = selection.value;
  const windows = [...new Set(run.files.map((file) => file.window))].sort((a, b) => a - b);
  return (
    <>
      <RankChooser run={run} />
      {(windows.length > 1 || window) && (
        <Choice
          label="Window"
          value={window}
          options={[["", `All ${windows.length}`], ...windows.map(asOption)]}
          onChange={(value) =>
            select({ window: value || undefined, from: undefined, to: undefined })
          }
        />
      )}
      {(run.phases.length > 1 || phase) && (
        <Choice
          label="Phase"
          value={phase}
          options={[["", "Any"], ...run.phases.map(asOption)]}
          onChange={(value) => select({ phase: value || undefined })}
        />
      )}
      {(run.has_steps || step) && (
        <Typed
          label="Steps"
          title="Step numbers, such as 3 or 3,5-8"
          placeholder="All"
          value={step}
          onChange={(text) => void select({ step: text || undefined })}
        />
      )}
      <TimeRange />
    </>
  );
}

/** Screens that windows, steps and times have no bearing on, and that so must not show them. */
const UNFILTERED = ["compare", "history"];

export function isFiltered(screen: string): boolean {
  return !report && !UNFILTERED.includes(screen);
}

export function SelectionBar({ run, screen }: { run: Run; screen: string }) {
  if (screen === "compare") return <span class="note">No filter applies here</span>;
  return (
    <>
      <Choice
        label="Run"
        value={run.name}
        options={runOptions(state.value?.runs ?? [])}
        onChange={(name) => select({ ...keepOnly(["screen", "tab", "table"]), run: name })}
      />
      {report && <ReportCut run={run} />}
      {!report && screen === "history" && <RankChooser run={run} />}
      {isFiltered(screen) && <Narrowing run={run} />}
    </>
  );
}
