import { keepOnly } from "../data/links";
import { report } from "../data/report";
import { type Run, selectedNumber, state, workersOf } from "../data/store";
import { formatCell, formatDuration } from "../format";
import { select, selection } from "../selection";
import { Choice, type Option } from "../ui/controls";
import { Icon } from "../ui/icon";
import { runOptions } from "./run-options";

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
      {from === undefined ? "Start" : formatCell(from, "instant")} to{" "}
      {to === undefined ? "the end" : formatCell(to, "instant")}
      {length}
      <Icon name="close" />
    </button>
  );
}

function Narrowing({ run }: { run: Run }) {
  const { worker = "", window = "", step = "" } = selection.value;
  const workers = workersOf(run).map((file): Option => [String(file.worker), file.label]);
  const windows = [...new Set(run.files.map((file) => file.window))].sort((a, b) => a - b);
  return (
    <>
      {workers.length > 1 && (
        <Choice
          label="Rank"
          value={worker}
          options={[["", `All ${workers.length}`], ...workers]}
          onChange={(value) => select({ worker: value || undefined })}
        />
      )}
      {windows.length > 1 && (
        <Choice
          label="Window"
          value={window}
          options={[
            ["", `All ${windows.length}`],
            ...windows.map((at): Option => [`${at}`, `${at}`]),
          ]}
          onChange={(value) =>
            select({ window: value || undefined, from: undefined, to: undefined })
          }
        />
      )}
      <label class="field">
        <span>Steps</span>
        <input
          key={step}
          class="steps-input"
          placeholder="All"
          title="Step numbers, such as 3 or 3,5-8"
          defaultValue={step}
          onChange={(event) =>
            select({ step: event.currentTarget.value.replaceAll(" ", "") || undefined })
          }
        />
      </label>
      <TimeRange />
    </>
  );
}

export function SelectionBar({ run }: { run: Run }) {
  return (
    <>
      <Choice
        label="Run"
        value={run.name}
        options={runOptions(state.value?.runs ?? [])}
        onChange={(name) => select({ ...keepOnly(["screen", "tab", "table"]), run: name })}
      />
      {report ? <span class="note">Exported report</span> : <Narrowing run={run} />}
    </>
  );
}
