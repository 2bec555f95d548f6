// How a job that stopped stands: the verdict, each rank's collectives, and its threads' stacks.
import { report } from "../data/report";
import { numberIn, type Row, rowsOf, textIn } from "../data/rows";
import type { Run } from "../data/store";
import { type Reply, useReply, useTable } from "../data/use-reply";
import { formatBytes, formatDuration } from "../format";
import type { AskedCall, Ending, RankGroup, TablePage } from "../protocol";
import { DataTable, rowsLeftOff } from "../table/data-table";
import { Card } from "../ui/card";
import { Empty, Loaded, WithRows } from "../ui/status";
import { numberRuns, ranksName } from "./ranks/rank-names";
import { RankVerdict, STOPPING_KINDS } from "./ranks/rank-verdict";

const ROLES: Record<RankGroup["role"], string> = {
  crashed: "Ended first.",
  odd: "Differs from the others.",
  awaited: "Others wait for it.",
  none: "Not seen to wait in a collective.",
  waits: "",
};

const FATES: Record<RankGroup["fate"], string> = {
  lives: "Still at work.",
  stalled: "Alive, but its step has not ended.",
  exited: "Exited normally.",
  failed: "Ended with an error.",
  died: "Crashed or was killed.",
  unknown: "",
};

const BLAMED: RankGroup["role"][] = ["crashed", "odd", "awaited"];

function stoppingFindings(reply: Reply<TablePage>): Row[] {
  const rows = reply.data ? rowsOf(reply.data) : [];
  return rows.filter((row) => STOPPING_KINDS.includes(textIn(row, "kind")));
}

export function useHasStopped(run?: Run): boolean {
  return stoppingFindings(useTable(run ? { run: run.name, name: "findings" } : null)).length > 0;
}

function detailsOf({ place, peer, bytes, dtype, line }: AskedCall): string {
  const size = [bytes !== null && formatBytes(bytes), dtype].filter(Boolean).join(" of ");
  return [place, peer !== null && `with rank ${peer}`, size, line].filter(Boolean).join(", ");
}

function Group({ run, group, blames }: { run: Run; group: RankGroup; blames: boolean }) {
  const { role, waits_in, disputed, last_calls } = group;
  const where = (call: AskedCall): string =>
    `${call.name}${call.peer === null ? "" : ` with rank ${call.peer}`}${call.place && ` (${call.place})`}`;
  return (
    <li class={blames && BLAMED.includes(role) ? "blamed" : undefined}>
      <div>
        <h3>{ranksName(group.files.flatMap((file) => run.files[file] ?? []))}</h3>
        <p class="standing-role">
          {(role !== "none" || !disputed) && ROLES[role]}{" "}
          {waits_in && `Waiting in ${where(waits_in)}.`}
        </p>
        {disputed && (
          <p>
            Called {disputed.name}: {detailsOf(disputed)}.
          </p>
        )}
        <p class="note">{FATES[group.fate]}</p>
      </div>
      <ol class="asked-calls">
        {last_calls.map((call, at) => (
          <li key={at}>
            {call.name} <span>{detailsOf(call)}</span> {call.is_open && <b>open</b>}
          </li>
        ))}
        {last_calls.length === 0 && <li class="note">No collective was recorded.</li>}
      </ol>
    </li>
  );
}

function Positions({ run, blames }: { run: Run; blames: boolean }) {
  const reply = useReply("ending", report ? null : { run: run.name });
  const list = ({ groups, untraced }: Ending) =>
    groups.length === 0 ? (
      <Empty>These traces do not say how the job ended. Those of stepscope record do.</Empty>
    ) : (
      <ol class="standing-ranks">
        {groups.map((group) => (
          <Group key={group.files[0]} run={run} group={group} blames={blames} />
        ))}
        {untraced.length > 0 && (
          <li>
            <h3>
              {untraced.length > 1 ? "ranks" : "rank"} {numberRuns(untraced)}
            </h3>
            <p class="note">No trace or whole dump, so the cause may be here.</p>
          </li>
        )}
      </ol>
    );
  return (
    <Card
      title="Where each rank stands"
      note={!report && "With its last collectives, newest first"}
    >
      {report ? (
        <Empty>This is worked out from the traces. Open them with stepscope view.</Empty>
      ) : (
        <Loaded reply={reply}>{list}</Loaded>
      )}
    </Card>
  );
}

function Stack({ frames }: { frames: Row[] }) {
  const [top = {}] = frames;
  return (
    <section>
      <h3>
        {top.where} <span class="note">· {top.thread}</span>
      </h3>
      <ol class="stack-frames">
        {frames.map((frame, at) => {
          const seen = numberIn(frame, "seen_for_ns");
          const isNew = seen !== frames[at - 1]?.seen_for_ns;
          return (
            <li key={at} class={frame.is_user_code ? undefined : "library"}>
              <div>
                {frame.is_user_code ? <b>{frame.function}</b> : frame.function}{" "}
                <span>{[frame.file, frame.line].filter(Boolean).join(":")}</span>
              </div>
              {Boolean(seen) && isNew && <time>for {formatDuration(seen ?? 0)}</time>}
            </li>
          );
        })}
      </ol>
    </section>
  );
}

function Stacks({ run }: { run: Run }) {
  const reply = useTable({ run: run.name, name: "last_stacks", limit: 0 });
  const stacks = new Map<unknown, Row[]>();
  for (const row of reply.data ? rowsOf(reply.data) : [])
    stacks.set(row.stack, [...(stacks.get(row.stack) ?? []), row]);
  const hint = stacks.size > 0 && "Equal ones once, innermost frame first, your code in bold";
  return (
    <Card title="Last stacks" note={rowsLeftOff(run, "last_stacks") ?? hint}>
      <WithRows reply={reply}>
        {() => (
          <div class="last-stacks">
            {[...stacks.values()].map((frames, at) => (
              <Stack key={at} frames={frames} />
            ))}
          </div>
        )}
      </WithRows>
    </Card>
  );
}

/** Who waits for whom takes all ranks to their ends, so the selection narrows only the table. */
export function Hang({ run }: { run: Run }) {
  const reply = useTable({ run: run.name, name: "findings" });
  const findings = stoppingFindings(reply);
  return (
    <>
      <Card title="How the job ended" note="From the ends of all ranks, whatever is selected">
        <Loaded reply={reply}>
          {() =>
            findings.length === 0 ? (
              <p class="all-clear">No hang, crash or mismatch of collectives was found.</p>
            ) : (
              findings.map((row, at) => <RankVerdict key={at} run={run} finding={row} />)
            )
          }
        </Loaded>
      </Card>
      <Positions run={run} blames={findings.length > 0} />
      <Stacks run={run} />
      <DataTable run={run} name="collectives" title="Collectives" />
    </>
  );
}
