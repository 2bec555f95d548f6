import { numberIn, type Row, textIn } from "../data/rows";

export interface CallNode {
  path: string;
  name: string;
  /** In the measure that the tree was built by. Children are ordered by it. */
  value: number;
  row: Row;
  parent?: CallNode;
  children: CallNode[];
}

/** Nests the rows of the modules or stacks table under a root that stands for them all. */
export function buildTree(rows: Row[], pathColumn: string, measure: string): CallNode {
  const root: CallNode = { path: "", name: "All", value: 0, row: {}, children: [] };
  const nodes = new Map<string, CallNode>();
  for (const row of rows) {
    const path = textIn(row, pathColumn);
    nodes.set(path, {
      path,
      name: textIn(row, "name"),
      value: numberIn(row, measure) ?? 0,
      row,
      children: [],
    });
  }
  for (const node of [...nodes.values()].sort((a, b) => b.value - a.value)) {
    // By length, as a name may itself contain the separator.
    const above = node.path.slice(0, -node.name.length - 1);
    node.parent = (above && nodes.get(above)) || root;
    node.parent.children.push(node);
  }
  root.value = root.children.reduce((sum, child) => sum + child.value, 0);
  return root;
}
