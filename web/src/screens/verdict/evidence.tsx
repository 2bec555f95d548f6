import { screenLink } from "../../data/links";
import { report } from "../../data/report";
import { numberIn, type Row, rowsOf, textIn } from "../../data/rows";
import { type Run, scopeWithoutRange } from "../../data/store";
import { useTable } from "../../data/use-reply";
import { formatCell, formatDuration, formatShare } from "../../format";
import type { Unit } from "../../protocol";
import { Icon } from "../../ui/icon";
import { Loaded } from "../../ui/status";
import { curesFor } from "./cures";
import { FindingChart } from "./finding-chart";

function Fact({ row, shortNames }: { row: Row; shortNames: Map<string, string> }) {
  const [key, subject] = [textIn(row, "key"), textIn(row, "subject")];
  const unit = textIn(row, "unit") as Unit;
  const value = numberIn(row, "value");
  return (
    <tr data-key={key}>
      <th scope="row">{key.replace(/_(ns|bytes)$/, "").replaceAll("_", " ")}</th>
      <td class="evidence-value">
        {formatCell(unit === "flag" && value !== null ? value !== 0 : value, unit)}
      </td>
      <td>
        {row.is_per_step && <span class="note">a step</span>}
        {subject && <span title={subject}>{shortNames.get(subject) ?? subject}</span>}
        {row.detail && <span class="note">{row.detail}</span>}
      </td>
    </tr>
  );
}

function Saving({ finding }: { finding: Row }) {
  const [lost, share] = [numberIn(finding, "lost_ns"), numberIn(finding, "share")];
  if (lost === null || share === null) return null;
  const step = finding.phase ? `the mean ${finding.phase} step` : "the time";
  return (
    <p class="saving">
      <b>Predicted saving</b> {formatDuration(lost)}, {formatShare(share)} of {step}. Savings can
      overlap, so those of several findings need not add up.
    </p>
  );
}

interface Props {
  run: Run;
  finding: Row;
  /** The phase to replay, unless the finding is of the main one. */
  phase?: string;
}

export function Evidence({ run, finding, phase }: Props) {
  const reply = useTable({ ...scopeWithoutRange(run), name: "evidence", limit: 0 });
  const kind = textIn(finding, "kind");
  const rows = (reply.data ? rowsOf(reply.data) : []).filter((row) => row.kind === kind);
  const shortNames = new Map(reply.data?.short_names);
  const cures = report || finding.lost_ns === null ? [] : curesFor(kind, rows);
  return (
    <div class="evidence">
      <div class="evidence-facts">
        <Saving finding={finding} />
        <Loaded reply={reply}>
          {() => (
            <table aria-label="Evidence">
              <tbody>
                {rows.map((row, at) => (
                  <Fact key={at} row={row} shortNames={shortNames} />
                ))}
              </tbody>
            </table>
          )}
        </Loaded>
        {cures.map(({ label, changes }) => (
          <a
            key={label}
            class="cure"
            href={screenLink("whatif", { ...changes, ...(phase && { phase }) })}
          >
            <Icon name="whatif" />
            What if {label.replace(changes.scale ?? "", (name) => shortNames.get(name) ?? name)}?
          </a>
        ))}
      </div>
      <FindingChart run={run} finding={finding} />
    </div>
  );
}
