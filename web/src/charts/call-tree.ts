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

/** A short, stable name for links, as a path may run to kilobytes. FNV-1a, twice, for 53 bits. */
export function nameInLinks(path: string): string {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < path.length; at++) {
    low = Math.imul(low ^ path.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ path.charCodeAt(at), 0x5bd1e995);
  }
  return ((high >>> 11) * 2 ** 32 + (low >>> 0)).toString(36);
}

export function findNode(root: CallNode, name: string): CallNode | undefined {
  const nodes = [...root.children];
  for (const node of nodes) {
    if (nameInLinks(node.path) === name) return node;
    nodes.push(...node.children);
  }
  return undefined;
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
