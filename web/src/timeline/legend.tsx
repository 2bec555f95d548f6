import type { Category, Track } from "../protocol";
import type { Model } from "./model";
import { CATEGORY_NAMES } from "./palette";

/** Colours that few traces have, and the tracks that they come with. */
const RARE: Record<string, Track["kind"]> = {
  python: "python",
  sampled: "samples",
  gc: "gc",
  gil: "gil",
};

export function Swatch({ category }: { category: Category }) {
  return <i class="tl-swatch" style={{ background: `var(--c-${category})` }} />;
}

export function Legend({ model }: { model: Model }) {
  const kinds = new Set(model.rows.value.map((row) => row.type === "track" && row.track.kind));
  const shown = Object.entries(CATEGORY_NAMES).filter(([category]) => {
    const kind = RARE[category];
    return !kind || kinds.has(kind);
  });
  return (
    <ul class="tl-legend" aria-label="Legend">
      {shown.map(([category, name]) => (
        <li key={category}>
          <Swatch category={category as Category} />
          {name}
        </li>
      ))}
      <li title="Events too narrow to draw are merged into a bar as high as they are busy.">
        <i class="tl-swatch tl-swatch-merged" />
        Height: busy share
      </li>
    </ul>
  );
}
