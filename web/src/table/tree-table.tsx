import { type CallNode, nameInLinks } from "../charts/call-tree";
import { isText } from "../data/report";
import type { TablePage } from "../protocol";
import { select, selection } from "../selection";
import { Icon } from "../ui/icon";
import { TableCell } from "./cell";
import { visibleColumns } from "./columns";
import { Heading, JumpCell } from "./grid";

/** A branch starts open if it has this share of the whole. */
const HEAVY = 0.2;

interface Props {
  page: TablePage;
  root: CallNode;
  linkOf: (node: CallNode) => string | undefined;
}

export function TreeTable({ page, root, linkOf }: Props) {
  const listed = (key: string): string[] => selection.value[key]?.split(",") ?? [];
  const [unfolded, folded] = [listed("unfolded"), listed("folded")];
  const setOpen = (node: CallNode, isOpen: boolean): void => {
    const name = nameInLinks(node.path);
    const spell = (names: string[], has: boolean): string | undefined =>
      [...names.filter((it) => it !== name), ...(has ? [name] : [])].join() || undefined;
    select({ unfolded: spell(unfolded, isOpen), folded: spell(folded, !isOpen) }, true);
  };
  const columns = visibleColumns(page, false)
    .flatMap((at) => page.columns[at] ?? [])
    .filter((column) => !isText(column) && column.unit !== "id");
  const lines: { node: CallNode; depth: number; isOpen: boolean }[] = [];
  const add = (node: CallNode, depth: number): void => {
    const name = nameInLinks(node.path);
    const isOpen =
      unfolded.includes(name) || (!folded.includes(name) && node.value > root.value * HEAVY);
    lines.push({ node, depth, isOpen });
    if (isOpen) for (const child of node.children) add(child, depth + 1);
  };
  for (const node of root.children) add(node, 0);
  return (
    <div class="grid-scroller">
      <table class="grid tree">
        <thead>
          <tr>
            <th scope="col">Name</th>
            {columns.map((column) => (
              <Heading key={column.name} column={column} />
            ))}
            <th class="jump" aria-label="Timeline" />
          </tr>
        </thead>
        <tbody>
          {lines.map(({ node, depth, isOpen }) => (
            <tr key={node.path}>
              <td class="branch" style={{ "--depth": depth }} title={node.name}>
                {node.children.length > 0 ? (
                  <button
                    type="button"
                    aria-expanded={isOpen}
                    onClick={() => setOpen(node, !isOpen)}
                  >
                    <Icon name={isOpen ? "down" : "right"} />
                    {node.name}
                  </button>
                ) : (
                  <span class="leaf">{node.name}</span>
                )}
              </td>
              {columns.map((column) => (
                <TableCell key={column.name} cell={node.row[column.name] ?? null} column={column} />
              ))}
              <JumpCell href={linkOf(node)} />
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
