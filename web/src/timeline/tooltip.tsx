import { formatCell, formatCount, formatDuration } from "../format";
import { hitAt } from "./hit";
import { Swatch } from "./legend";
import type { Model } from "./model";
import { CATEGORY_NAMES } from "./palette";
import type { Item } from "./slices";
import { lengthOf } from "./span";

const OFFSET = 14;
const LONGEST_NAME = 200;

function describe(item: Item): string {
  const duration = formatDuration(lengthOf(item));
  if (item.count > 1) {
    const busy = item.busy < 0.01 ? "under 1" : Math.round(item.busy * 100);
    return `One of ${formatCount(item.count)} events, which fill ${busy}% of ${duration}`;
  }
  const path = item.critical ? " · on the critical path" : "";
  const about = item.label.category === "sampled" || item.label.category === "gil" ? "About " : "";
  return `${about}${duration} · ${CATEGORY_NAMES[item.label.category]}${path}`;
}

export function Tooltip({ model }: { model: Model }) {
  const point = model.pointer.value;
  const hit = point && !model.draft.value && hitAt(model, point);
  if (!point || !hit) return null;
  const [width, height] = [model.width.value, model.height.value];
  const style = {
    ...(point.x > width / 2 ? { right: width - point.x + OFFSET } : { left: point.x + OFFSET }),
    ...(point.y > height - 90 ? { bottom: height - point.y + OFFSET } : { top: point.y + OFFSET }),
  };
  return (
    <div class="tl-tooltip" role="tooltip" style={style}>
      <b>{"item" in hit ? hit.item.label.name.slice(0, LONGEST_NAME) : hit.row.counter.name}</b>
      {"item" in hit ? (
        <span>
          <Swatch category={hit.item.label.category} />
          {describe(hit.item)}
        </span>
      ) : (
        <span>{formatCell(hit.value, hit.row.counter.unit)}</span>
      )}
    </div>
  );
}
