import { numberIn } from "../data/rows";
import { formatCell, formatDuration, formatShare } from "../format";
import type { Category } from "../protocol";
import { type Tip, tipped } from "../ui/tooltip";
import type { CallNode } from "./call-tree";
import { colourOf, Legend } from "./stacked-bars";

const ROW = 20;
/** Frames under this share of the width are left for zooming in to find. */
const THINNEST = 0.002;

interface Frame {
  node: CallNode;
  depth: number;
  left: number;
  width: number;
}

function framesAround(focus: CallNode): Frame[] {
  const above: CallNode[] = [];
  for (let node = focus.parent; node; node = node.parent) above.unshift(node);
  const frames = [...above, focus].map((node, depth) => ({ node, depth, left: 0, width: 1 }));
  for (let at = above.length; at < frames.length; at++) {
    const frame = frames[at] as Frame;
    const { children, value } = frame.node;
    const whole = Math.max(
      value,
      children.reduce((sum, child) => sum + child.value, 0),
      1,
    );
    let left = frame.left;
    for (const node of children) {
      const width = (node.value / whole) * frame.width;
      if (width >= THINNEST) frames.push({ node, depth: frame.depth + 1, left, width });
      left += width;
    }
  }
  return frames;
}

export interface FrameKind {
  label: string;
  category: Category;
  matches: (node: CallNode) => boolean;
}

interface Props {
  root: CallNode;
  /** Fills the width. */
  focus: CallNode;
  kinds: FrameKind[];
  onZoom: (node: CallNode) => void;
}

export function FlameGraph({ root, focus, kinds, onZoom }: Props) {
  const frames = framesAround(focus);
  const tipOf = (node: CallNode): Tip => ({
    title: node.name,
    lines: [
      ["Time", formatDuration(node.value)],
      ["Share", formatShare(node.value / root.value)],
      ["Calls", formatCell(numberIn(node.row, "calls"), "count")],
    ],
  });
  const categoryOf = (node: CallNode): Category =>
    node === root ? "other" : (kinds.find((kind) => kind.matches(node))?.category ?? "other");
  return (
    <div class="chart">
      <div class="flame-scroller">
        <div class="flame" style={{ height: `${((frames.at(-1)?.depth ?? 0) + 1) * ROW}px` }}>
          {frames.map(({ node, depth, left, width }) => (
            <button
              key={node.path}
              type="button"
              aria-label={node.name}
              aria-pressed={node === focus && node !== root}
              tabIndex={width < 0.05 ? -1 : 0}
              style={{
                top: `${depth * ROW}px`,
                left: `${left * 100}%`,
                width: `${width * 100}%`,
                "--colour": colourOf(categoryOf(node)),
              }}
              onClick={() => onZoom(node)}
              {...tipped(() => tipOf(node))}
            >
              {width > 0.025 && <span>{node.name}</span>}
            </button>
          ))}
        </div>
      </div>
      <Legend items={kinds} />
    </div>
  );
}
