import { stretchLink } from "../data/links";
import { fileOf, numberIn, type Row, rowsOf, textIn } from "../data/rows";
import { type Run, scopeWithoutRange } from "../data/store";
import { useTable } from "../data/use-reply";
import { formatDuration, formatShare } from "../format";
import { labelOf } from "../table/columns";
import { Card } from "../ui/card";
import { Icon } from "../ui/icon";
import { Loaded } from "../ui/status";

const TITLES: Record<string, string> = {
  crash: "A process ended abruptly",
  hang: "The job has stopped",
  straggler: "One rank holds up the others",
  slow_step: "Some steps are much slower",
  exposed_comm: "Communication is not hidden",
  data_loading: "Waiting for data",
  recompilation: "Compiling again and again",
  blocking_sync: "The host blocks on the GPU",
  pageable_copy: "Copies from pageable memory",
  launch_bound: "The host launches work too slowly",
  matrix_cores_unused: "Matrix cores go unused",
  low_occupancy: "Kernels fill only part of the GPU",
  memory_pressure: "Memory is nearly full",
  memory_growth: "Memory grows with every step",
};

function Finding({ run, row }: { run: Run; row: Row }) {
  const kind = textIn(row, "kind");
  const [lost, share] = [numberIn(row, "lost_ns"), numberIn(row, "share")];
  const file = fileOf(run, row);
  const href = stretchLink(file, row);
  const place = [run.files.length > 1 && file?.label, row.step !== null && `step ${row.step}`];
  return (
    <li class="finding">
      <div class="finding-cost">
        <strong>{lost === null ? "Risk" : formatDuration(lost)}</strong>
        <span class="note">
          {share === null ? "no cost yet" : `${formatShare(share)} of a step`}
        </span>
        {share !== null && (
          <span class="meter">
            <i style={{ width: `${Math.min(1, share) * 100}%` }} />
          </span>
        )}
      </div>
      <div class="finding-text">
        <h3>
          {TITLES[kind] ?? labelOf(kind)} <code>{kind}</code>
        </h3>
        <p>{row.message}</p>
        <p class="advice">
          <b>Fix</b> {row.advice}
        </p>
      </div>
      <div class="finding-place">
        {href && (
          <a class="button" href={href}>
            <Icon name="timeline" />
            Show in timeline
          </a>
        )}
        <span class="note">{place.filter(Boolean).join(", ")}</span>
      </div>
    </li>
  );
}

export function Findings({ run }: { run: Run }) {
  const reply = useTable({ ...scopeWithoutRange(run), name: "findings" });
  return (
    <Card title="Findings" note={Boolean(reply.data?.total) && "Costliest first"}>
      <Loaded reply={reply}>
        {(page) =>
          page.total === 0 ? (
            <p class="all-clear">
              <Icon name="check" />
              {page.if_empty || "Nothing stands out."}
            </p>
          ) : (
            <ol class="findings">
              {rowsOf(page).map((row, at) => (
                <Finding key={at} run={run} row={row} />
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}
