// Who holds up the others, and why. Only a finding may name a rank.
import { screenLink } from "../../data/links";
import { fileOf, numberIn, type Row, rowsOf, textIn } from "../../data/rows";
import type { Run } from "../../data/store";
import { type Reply, useTable } from "../../data/use-reply";
import { formatCell, formatDuration, formatShare } from "../../format";
import type { Scope, TablePage } from "../../protocol";
import { Card } from "../../ui/card";
import { Loaded } from "../../ui/status";
import { RankVerdict, STOPPING_KINDS } from "./rank-verdict";

const KINDS = [
  "straggler",
  "rotating_straggler",
  "imbalance",
  "pipeline_imbalance",
  "pipeline_bubble",
  "unexplained_wait",
  "exposed_comm",
];

/** By the evidence's key. */
const CAUSES: Record<string, string> = {
  extra_device_ns: "More GPU work",
  extra_device_op_ns: "Of that, in one operator",
  extra_loading_ns: "More data loading",
  extra_compile_ns: "More compiling",
  extra_host_ns: "More host time",
  extra_work_ns: "More work",
  stage_work_ns: "Its stage's work",
  other_stages_work_ns: "The other stages' work",
};

type Fact = [label: string, value: string, note?: string];

function waitingFacts(finding: Row, ranks: Row[]): Fact[] {
  const own = ranks.find((row) => row.worker === finding.worker);
  const waits = ranks.flatMap((row) => (row === own ? [] : (numberIn(row, "wait_ns") ?? [])));
  const usual = waits.sort((a, b) => a - b)[Math.floor(waits.length / 2)];
  // The ranks table covers one phase, which need not be the finding's.
  const isAlike = textIn(own ?? {}, "phase").startsWith(textIn(finding, "phase"));
  if (!own || !isAlike || usual === undefined) return [];
  return [
    ["Arrives last at", formatCell(numberIn(own, "arrives_last"), "share"), "of its collectives"],
    [
      "It waits",
      formatCell(numberIn(own, "wait_ns"), "duration"),
      `a step; the median of the others, ${formatDuration(usual)}`,
    ],
  ];
}

function factsOf(finding: Row, evidence: Row[], ranks: Row[]): Fact[] {
  const [lost, share] = [numberIn(finding, "lost_ns"), numberIn(finding, "share")];
  const ofStep = share === null ? undefined : `${formatShare(share)} of a step`;
  return [
    ...(lost === null ? [] : [["Costs", formatDuration(lost), ofStep] satisfies Fact]),
    ...evidence.flatMap((row): Fact[] => {
      const label = row.kind === finding.kind && CAUSES[textIn(row, "key")];
      const place = [row.subject, row.detail].filter(Boolean).join(" in ");
      return label ? [[label, formatCell(numberIn(row, "value"), "duration"), place]] : [];
    }),
    ...(finding.kind === "straggler" ? waitingFacts(finding, ranks) : []),
  ];
}

function NoneLate({ all, ranks }: { all: Row[]; ranks?: TablePage }) {
  const stop = all.find((row) => STOPPING_KINDS.includes(textIn(row, "kind")));
  const isMatched = !ranks || rowsOf(ranks).some((row) => row.wait_ns !== null);
  return (
    <p class="all-clear">
      {stop ? (
        <a href={screenLink("hang")}>{stop.title}. See where each rank stands.</a>
      ) : isMatched ? (
        "No rank is late enough, or often enough, to be named."
      ) : (
        "No collective was found on more than one rank, so these traces cannot show who is late."
      )}
    </p>
  );
}

export function LateRank(props: { run: Run; scope: Scope; ranks: Reply<TablePage> }) {
  const { run, scope, ranks } = props;
  const reply = useTable({ ...scope, name: "findings" });
  const all = reply.data ? rowsOf(reply.data) : [];
  const findings = all.filter((row) => KINDS.includes(textIn(row, "kind")));
  const evidence = useTable({ ...scope, name: "evidence", limit: 0 });
  const verdict = (finding: Row, at: number) => {
    const label = finding.kind === "straggler" && fileOf(run, finding)?.label;
    // Evidence is listed by kind alone, so that of two phases cannot be told apart.
    const isAlone = findings.filter((other) => other.kind === finding.kind).length === 1;
    const facts = factsOf(
      finding,
      isAlone && evidence.data && !evidence.loading ? rowsOf(evidence.data) : [],
      ranks.data ? rowsOf(ranks.data) : [],
    );
    const heading = label
      ? `${label.charAt(0).toUpperCase()}${label.slice(1)} holds up the others`
      : undefined;
    return (
      <RankVerdict key={at} run={run} finding={finding} heading={heading}>
        <dl class="rank-facts" aria-busy={evidence.loading}>
          {facts.map(([name, value, note]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>
                {value} <span class="note">{note}</span>
              </dd>
            </div>
          ))}
        </dl>
      </RankVerdict>
    );
  };
  return (
    <Card title="Who waits for whom">
      <Loaded reply={reply}>
        {() =>
          findings.length > 0 ? findings.map(verdict) : <NoneLate all={all} ranks={ranks.data} />
        }
      </Loaded>
    </Card>
  );
}
