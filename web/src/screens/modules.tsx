import { useMemo } from "preact/hooks";
import { buildTree, type CallNode, findNode, nameInLinks } from "../charts/call-tree";
import { FlameGraph, type FrameKind } from "../charts/flame-graph";
import { rowLink, screenLink } from "../data/links";
import { rowsOf } from "../data/rows";
import { type Run, scopeOf } from "../data/store";
import { useTable } from "../data/use-reply";
import { formatCount } from "../format";
import { select, selection } from "../selection";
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
  ["recompute_host_ns", "Recomputed host time"],
  ["recompute_device_ns", "Recomputed device time"],
];

const RECOMPUTE_NOTE =
  "Recompute is the forward pass that activation checkpointing repeats. Backward leaves it out";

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
  const { zoom } = selection.value;
  const focus = useMemo(() => (zoom ? findNode(root, zoom) : root), [root, zoom]);
  const zoomTo = (node: CallNode): void =>
    select({ zoom: node === root ? undefined : nameInLinks(node.path) });
  const controls = (
    <>
      {zoom && (
        <button type="button" class="button" onClick={() => zoomTo(root)}>
          Zoom out
        </button>
      )}
      {recorded.length > 1 && (
        <Choice
          label="Width"
          value={measure}
          options={recorded}
          onChange={(value) => select({ measure: value }, true)}
        />
      )}
    </>
  );
  const hint = focus
    ? "Callers are above. Click a frame to zoom"
    : "The frame that was zoomed to is not in this selection";
  const recomputes = page?.columns.some((it) => it.name === "recompute_host_ns" && it.max);
  const cut =
    page &&
    page.total > MOST_NODES &&
    `The ${formatCount(MOST_NODES)} longest of ${formatCount(page.total)}`;
  const linkOf = (node: CallNode) => rowLink(run, name, node.row);
  return (
    <>
      <Card title="Flame graph" note={Boolean(page?.total) && hint} controls={controls}>
        <WithRows reply={reply}>
          {() => (
            <FlameGraph
              root={root}
              focus={focus ?? root}
              onZoom={zoomTo}
              kinds={isModules ? MODULE_KINDS : STACK_KINDS}
            />
          )}
        </WithRows>
      </Card>
      {page && page.total > 0 && (
        <Card
          title="Tree"
          note={rowsLeftOff(run, name) ?? (cut || (recomputes && RECOMPUTE_NOTE))}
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
