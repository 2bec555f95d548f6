import type { Category } from "../protocol";
import { CATEGORY_NAMES } from "./palette";

export function Swatch({ category }: { category: Category }) {
  return <i class="tl-swatch" style={{ background: `var(--c-${category})` }} />;
}

export function Legend() {
  return (
    <ul class="tl-legend" aria-label="Legend">
      {Object.entries(CATEGORY_NAMES).map(([category, name]) => (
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
