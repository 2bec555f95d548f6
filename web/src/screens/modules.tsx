import { useMemo } from "preact/hooks";
import { buildTree, type CallNode } from "../charts/call-tree";
import { FlameGraph, type FrameKind } from "../charts/flame-graph";
import { findLink, screenLink } from "../data/links";
import { rowsOf } from "../data/rows";
import { type Run, scopeOf } from "../data/store";
import { useTable } from "../data/use-reply";
import { formatCount } from "../format";
import { select } from "../selection";
import { rowsLeftOff } from "../table/data-table";
import { TreeTable } from "../table/tree-table";
import { Card } from "../ui/card";
import { Choice, chosen, type Option, Tabs } from "../ui/controls";
import { WithRows } from "../ui/status";

/** Callers take at least as long as their callees, so the longest rows still form a tree. */
const MOST_NODES = 10_000;

const TABS: Option[] = [
  ["modules", "Modules"],
  ["stacks", "Python stacks"],
];

const MEASURES: Option[] = [
  ["host_total_ns", "Host time"],
  ["device_total_ns", "Device time"],
  ["backward_host_ns", "Backward host time"],
  ["backward_device_ns", "Backward device time"],
];

const MODULE_KINDS: FrameKind[] = [
  {
    label: "Calls other modules",
    category: "annotation",
    matches: (node) => node.children.length > 0,
  },
  { label: "Innermost", category: "operator", matches: () => true },
];

const STACK_KINDS: FrameKind[] = [
  { label: "Module", category: "annotation", matches: (node) => node.name.startsWith("nn.Module") },
  { label: "Built-in", category: "comm", matches: (node) => node.name.startsWith("<built-in") },
  { label: "PyTorch", category: "operator", matches: (node) => /(^|\/)torch\//.test(node.name) },
  { label: "Other Python", category: "copy", matches: () => true },
];

function Calls({ run, name }: { run: Run; name: string }) {
  const isModules = name === "modules";
  const measures = isModules ? MEASURES : MEASURES.slice(0, 2);
  const [measure] = chosen("measure", measures);
  const reply = useTable({ ...scopeOf(run), name, sort: `${measure}:desc`, limit: MOST_NODES });
  const page = reply.data;
  const root = useMemo(
    () => buildTree(page ? rowsOf(page) : [], isModules ? "path" : "stack", measure),
    [page, measure],
  );
  const recorded = measures.filter(
    ([column]) => column === measure || page?.columns.some((it) => it.name === column && it.max),
  );
  const controls = recorded.length > 1 && (
    <Choice
      label="Width"
      value={measure}
      options={recorded}
      onChange={(value) => select({ measure: value }, true)}
    />
  );
  const cut =
    page &&
    page.total > MOST_NODES &&
    `The ${formatCount(MOST_NODES)} longest of ${formatCount(page.total)}`;
  const linkOf = (node: CallNode) => findLink(isModules ? `nn.Module: ${node.name}` : node.name);
  return (
    <>
      <Card
        title="Flame graph"
        note={Boolean(page?.total) && "Callers are above. Click a frame to zoom"}
        controls={controls}
      >
        <WithRows reply={reply}>
          {() => <FlameGraph root={root} kinds={isModules ? MODULE_KINDS : STACK_KINDS} />}
        </WithRows>
      </Card>
      {page && page.total > 0 && (
        <Card
          title="Tree"
          note={rowsLeftOff(run, name) ?? cut}
          controls={<a href={screenLink("tables", { table: name })}>Search and sort as a table</a>}
        >
          <TreeTable page={page} root={root} linkOf={linkOf} />
        </Card>
      )}
    </>
  );
}

export function Modules({ run }: { run: Run }) {
  const [name] = chosen("tab", TABS);
  return (
    <>
      <Tabs screen="modules" tabs={TABS} />
      <Calls key={name} run={run} name={name} />
    </>
  );
}
