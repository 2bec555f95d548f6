import { useMemo } from "preact/hooks";
import { isPlottable, RooflinePlot } from "../charts/roofline-plot";
import { rowLink } from "../data/links";
import { hasTable, report } from "../data/report";
import { rowsOf } from "../data/rows";
import { type Run, scopeOf } from "../data/store";
import { useTable } from "../data/use-reply";
import { DataTable } from "../table/data-table";
import { Card } from "../ui/card";
import { chosen, type Option, Tabs } from "../ui/controls";

const MOST_DOTS = 500;

const OPERATOR_TABS: Option[] = [
  ["ops", "Operators"],
  ["roofline", "Roofline"],
  ["bottlenecks", "Critical path"],
  ["syncs", "Blocking calls"],
  ["sequences", "Fusion candidates"],
];

const KERNEL_TABS: Option[] = [
  ["kernels", "Kernels"],
  ["idle", "Idle time"],
  ["copies", "Copies"],
  ["streams", "Streams"],
  ["launches", "Launches"],
];

function Roofline({ run }: { run: Run }) {
  const scope = scopeOf(run);
  const request = { ...scope, name: "roofline", group_by: "name,shape" };
  const points = useTable({ ...request, sort: "total_ns:desc", limit: MOST_DOTS });
  const peaks = useTable({ ...scope, name: "peaks" });
  const rows = useMemo(
    () => (points.data ? rowsOf(points.data).filter(isPlottable) : []),
    [points.data],
  );
  const peak = peaks.data && rowsOf(peaks.data).find((row) => row.in_use);
  // The table below says why there is nothing.
  if (rows.length === 0) return null;
  const notes = [
    `A dot is an operator${report ? "" : " and shape"}, sized by its time`,
    (points.data?.total ?? 0) > MOST_DOTS && `These are the ${MOST_DOTS} longest`,
    peak ? `Lines are the nominal peaks of the ${peak.name}` : "The hardware's peaks are unknown",
  ];
  return (
    <Card title="Rate against intensity" note={notes.filter(Boolean).join(". ")}>
      <RooflinePlot
        rows={rows}
        peak={peak}
        linkOf={(row) => rowLink(run, "roofline", row, request)}
      />
    </Card>
  );
}

function TabbedTables({ run, screen, tabs }: { run: Run; screen: string; tabs: Option[] }) {
  const present = tabs.filter(([table]) => hasTable(run.name, table));
  const [name, title] = chosen("tab", present);
  return (
    <>
      <Tabs screen={screen} tabs={present} />
      {name === "roofline" && <Roofline run={run} />}
      <DataTable run={run} name={name} title={title} />
    </>
  );
}

export function Operators({ run }: { run: Run }) {
  return <TabbedTables run={run} screen="operators" tabs={OPERATOR_TABS} />;
}

export function Kernels({ run }: { run: Run }) {
  return <TabbedTables run={run} screen="kernels" tabs={KERNEL_TABS} />;
}
