import { colourOf } from "../charts/stacked-bars";
import { screenLink, stretchLink } from "../data/links";
import { fileOf, numberIn, type Row, textIn } from "../data/rows";
import type { Run } from "../data/store";
import { formatDuration, formatShare } from "../format";
import { select, selection } from "../selection";
import { Card } from "../ui/card";
import { Icon } from "../ui/icon";
import { categoryOfFinding } from "./verdict/colours";
import { Evidence } from "./verdict/evidence";
import { hasSteps, stopsJob, withoutFindings } from "./verdict/standing";

/** A run's rows of the tables that its verdict is made of. */
export interface Verdict {
  run: Run;
  standing: Row;
  summary: Row;
  findings: Row[];
  budget: Row[];
  phases: Row[];
}

function Cost({ verdict, row }: { verdict: Verdict; row: Row }) {
  const [lost, share] = [numberIn(row, "lost_ns"), numberIn(row, "share")];
  const background = colourOf(categoryOfFinding(verdict.findings, textIn(row, "kind")));
  const phase = verdict.phases.length > 1 ? textIn(row, "phase") : "";
  const whole = verdict.standing.basis === "whole_trace" ? "the trace" : "a step";
  return (
    <div class="finding-cost">
      <strong>{lost === null ? "Risk" : formatDuration(lost)}</strong>
      <span class="note">
        {share === null ? "no saving predicted" : `${formatShare(share)} of ${whole}`}
        {phase && ` in ${phase}`}
      </span>
      {share !== null && (
        <span class="meter">
          <i style={{ width: `${Math.min(1, share) * 100}%`, background }} />
        </span>
      )}
    </div>
  );
}

function Place({ verdict, row }: { verdict: Verdict; row: Row }) {
  const { run, standing } = verdict;
  const file = fileOf(run, row);
  const href = hasSteps(standing) ? stretchLink(file, row) : undefined;
  const hasStep = hasSteps(standing) && row.step !== null;
  const place = [run.files.length > 1 && file?.label, hasStep && `step ${row.step}`];
  const isOfMemory = /memory|fragmentation/.test(textIn(row, "kind"));
  return (
    <div class="finding-place">
      {stopsJob(standing, row) && !isOfMemory && (
        <a class="button" href={screenLink("hang")}>
          <Icon name="hang" />
          Show where each rank stood
        </a>
      )}
      {isOfMemory && (
        <a class="button" href={screenLink("memory")}>
          <Icon name="memory" />
          Show memory
        </a>
      )}
      {href && (
        <a class="button" href={href}>
          <Icon name="timeline" />
          Show in timeline
        </a>
      )}
      <span class="note">{place.filter(Boolean).join(", ")}</span>
    </div>
  );
}

function Finding({ verdict, row }: { verdict: Verdict; row: Row }) {
  const kind = textIn(row, "kind");
  const isFailure = stopsJob(verdict.standing, row);
  const isOpen = selection.value.finding === kind;
  const phase = textIn(row, "phase");
  const isOfMainPhase = textIn(verdict.summary, "phase").split("+").includes(phase);
  return (
    <li class={isFailure ? "finding failure" : "finding"} data-finding={kind}>
      {!isFailure && <Cost verdict={verdict} row={row} />}
      <div class="finding-text">
        <h3>
          {isFailure && <Icon name="hang" />}
          {row.title} <code>{kind}</code>
        </h3>
        <p>{row.message}</p>
        <p class="advice">
          <b>Fix</b> {row.advice}
        </p>
        <button
          type="button"
          class="finding-toggle"
          aria-expanded={isOpen}
          onClick={() => select({ finding: isOpen ? undefined : kind }, true)}
        >
          <Icon name={isOpen ? "down" : "right"} />
          Evidence
        </button>
      </div>
      <Place verdict={verdict} row={row} />
      {isOpen && (
        <Evidence run={verdict.run} finding={row} phase={isOfMainPhase ? undefined : phase} />
      )}
    </li>
  );
}

function List({ verdict, rows }: { verdict: Verdict; rows: Row[] }) {
  return (
    <ol class="findings">
      {rows.map((row) => (
        <Finding key={textIn(row, "kind")} verdict={verdict} row={row} />
      ))}
    </ol>
  );
}

/** A crash, a hang or a failed allocation. */
export function Failures({ verdict }: { verdict: Verdict }) {
  const rows = verdict.findings.filter((row) => stopsJob(verdict.standing, row));
  if (rows.length === 0) return null;
  return (
    <section class="card failures" aria-label="Failures">
      <List verdict={verdict} rows={rows} />
    </section>
  );
}

/** All but the failures. */
export function Findings({ verdict }: { verdict: Verdict }) {
  const { findings, standing, budget } = verdict;
  if (findings.length === 0) {
    const { text, isWell } = withoutFindings(standing, budget);
    return (
      <Card title="Findings">
        <p class="all-clear">
          {isWell && <Icon name="check" />}
          {text}
        </p>
      </Card>
    );
  }
  const rows = findings.filter((row) => !stopsJob(standing, row));
  if (rows.length === 0) return null;
  return (
    <Card title="Findings" note={hasSteps(standing) ? "Costliest first" : "Gravest first"}>
      <List verdict={verdict} rows={rows} />
    </Card>
  );
}
