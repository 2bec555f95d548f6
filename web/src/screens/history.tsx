import "./history/history.css";
import { useState } from "preact/hooks";
import { screenLink } from "../data/links";
import { report } from "../data/report";
import { type Run, state } from "../data/store";
import { formatCount, formatDuration } from "../format";
import type { HistoryPoint, JobHistory } from "../protocol";
import { select, selection } from "../selection";
import { rowsLeftOff } from "../table/data-table";
import { Card, Figure } from "../ui/card";
import { Choice, type Option } from "../ui/controls";
import { Empty, Loaded, Message } from "../ui/status";
import { HistoryChart } from "./history/chart";
import { lifeText, parseSteps, stepsName, utcText } from "./history/points";
import { chosenLog, useHistory } from "./history/source";

/** The trace may be in another run, as those of slow steps are. */
function traceLink({ trace }: HistoryPoint): string | undefined {
  const file = state.value?.runs.find((run) => run.name === trace?.run)?.files[trace?.file ?? -1];
  if (!trace || !file) return undefined;
  return screenLink("timeline", {
    run: trace.run,
    worker: String(file.worker),
    window: String(file.window),
    step: undefined,
    phase: undefined,
    from: String(trace.from),
    to: String(trace.to),
  });
}

function Untraced({ point, all }: { point: HistoryPoint; all: HistoryPoint[] }) {
  const away = (other: HistoryPoint): number => Math.abs(other.step - point.step);
  const [nearest] = all.filter((other) => other.trace).sort((a, b) => away(a) - away(b));
  return (
    <Message kind="warning">
      <p>
        {report
          ? "An exported file has no traces. Open the job's folder with stepscope view."
          : `No trace covers ${stepsName(point)}. `}
        {nearest && <a href={traceLink(nearest)}>Open the nearest, at {stepsName(nearest)}</a>}
      </p>
    </Message>
  );
}

function Life({ history: { whole, rank } }: { history: JobHistory }) {
  if (!whole) return null;
  const [steps, length] = [whole.last - whole.first + 1, whole.end_ms - whole.start_ms];
  return (
    <dl class="figures">
      <Figure
        label="Steps"
        value={formatCount(steps)}
        note={`${whole.first} to ${whole.last}${rank === null ? "" : `, on rank ${rank}`}`}
      />
      <Figure label="Time" value={lifeText(length)} note={`until ${utcText(whole.end_ms)}`} />
      <Figure
        label="Mean step"
        value={formatDuration((length * 1e6) / steps)}
        note="with the start-up and all pauses"
      />
    </dl>
  );
}

function logOptions({ logs, log }: JobHistory): Option[] {
  const options = logs.map((path): Option => [path, path.split("/").at(-1) ?? path]);
  return log === null ? [["", "None"], ...options] : options;
}

function Steps({ run, history }: { run?: Run; history: JobHistory }) {
  const [log, span] = [chosenLog(), selection.value.span];
  const shown = `${history.log} ${span}`;
  const [clicked, setClicked] = useState<{ point: HistoryPoint; shown: string }>();
  const zoom = parseSteps(span);
  const options = logOptions(history);
  const controls = (
    <>
      {zoom && (
        <button type="button" class="button" onClick={() => select({ span: undefined })}>
          Show all steps
        </button>
      )}
      {options.length > 1 && (
        <Choice
          label="Log"
          value={history.log ?? ""}
          options={options}
          onChange={(path) => select({ log: path || undefined, worker: undefined })}
        />
      )}
    </>
  );
  const onOpen = (point: HistoryPoint): void => {
    const href = traceLink(point);
    if (href) location.assign(href);
    else setClicked({ point, shown });
  };
  const hint = report ? "Drag to zoom" : "Follows the job. Drag to zoom, click to open a trace";
  const cut = run && rowsLeftOff(run, "history");
  return (
    <Card title="The whole job" note={history.points.length > 0 && hint} controls={controls}>
      {cut && <Message kind="warning">{cut}</Message>}
      {log && log !== history.log && <Message kind="warning">There is no log {log}.</Message>}
      {history.fault && (
        <Message kind="warning">
          {history.log} {history.fault}
        </Message>
      )}
      {history.points.length > 0 ? (
        <HistoryChart
          points={history.points}
          onOpen={onOpen}
          onZoom={(first, last) => select({ span: `${first}-${last}` })}
        />
      ) : history.whole && zoom ? (
        <Empty>
          The job has no step from {zoom.first} to {zoom.last}.
        </Empty>
      ) : (
        <Empty title="No history">
          {history.log === null
            ? "No step log lies beside these traces. It is in the folder that stepscope record wrote to."
            : "No step can be read from this log yet."}
        </Empty>
      )}
      {clicked?.shown === shown && <Untraced point={clicked.point} all={history.points} />}
    </Card>
  );
}

/** There is no run until the job has written a trace. */
export function History({ run }: { run?: Run }) {
  const reply = useHistory(run);
  if (!reply.data) return <Loaded reply={reply}>{() => null}</Loaded>;
  return (
    <>
      <Life history={reply.data} />
      <Steps run={run} history={reply.data} />
    </>
  );
}
