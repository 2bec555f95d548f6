import "./charts.css";
import { numberIn, type Row } from "../data/rows";
import { formatDuration, formatShare } from "../format";
import type { Category } from "../protocol";
import { type Tip, tipped } from "../ui/tooltip";

export interface Part {
  column: string;
  label: string;
  category: Category;
}

export interface Bar {
  label: string;
  /** Has the parts' columns, which add up to `total`. */
  row: Row;
  total: number;
  href?: string;
  /** Why it is drawn faint. */
  caveat?: string;
  /** The one that the chart is about. */
  isMarked?: boolean;
}

/** More bars than this stand upright, side by side, to stay in view together. */
const MOST_LYING = 16;
/** How many times the longest of the others a faint bar is drawn at most. */
const MOST_FAINT = 1.5;

export function colourOf(category: Category): string {
  return `var(--c-${category})`;
}

export function partsIn(parts: Part[], rows: Row[]): Part[] {
  return parts.filter((part) => rows.some((row) => numberIn(row, part.column)));
}

export function Legend({ items }: { items: { label: string; category: Category }[] }) {
  return (
    <ul class="legend">
      {items.map(({ label, category }) => (
        <li key={label}>
          <i class="swatch" style={{ background: colourOf(category) }} />
          {label}
        </li>
      ))}
    </ul>
  );
}

function tipOf(bar: Bar, parts: Part[]): Tip {
  return {
    title: `${bar.label}: ${formatDuration(bar.total)}`,
    text: bar.caveat,
    lines: partsIn(parts, [bar.row]).map((part) => {
      const time = numberIn(bar.row, part.column) ?? 0;
      const value = `${formatDuration(time)} · ${formatShare(time / bar.total)}`;
      return [part.label, value, colourOf(part.category)];
    }),
  };
}

export function StackedBars({ bars, parts }: { bars: Bar[]; parts: Part[] }) {
  const longestOf = (some: Bar[]): number => Math.max(1, ...some.map((bar) => bar.total));
  const sound = bars.filter((bar) => !bar.caveat);
  // A cut step can be so long that it would flatten the rest.
  const isCapped = sound.length > 0 && longestOf(bars) > MOST_FAINT * longestOf(sound);
  const longest = isCapped ? MOST_FAINT * longestOf(sound) : longestOf(bars);
  const widestLabel = bars.reduce((most, bar) => Math.max(most, bar.label.length), 0);
  const isUpright = bars.length > MOST_LYING;
  return (
    <div class="chart">
      {isUpright && <div class="stacks-axis">{formatDuration(longest)}</div>}
      <div
        class={isUpright ? "stacks upright" : "stacks lying"}
        style={{ "--label-width": `${widestLabel * 0.9}ch` }}
      >
        {bars.map((bar, at) => (
          <a
            key={at}
            class={bar.caveat ? "stack faint" : "stack"}
            href={bar.href}
            aria-current={bar.isMarked || undefined}
            aria-label={`${bar.label}: ${formatDuration(bar.total)}`}
            {...tipped(() => tipOf(bar, parts))}
          >
            {!isUpright && <span class="stack-label">{bar.label}</span>}
            <span class="stack-parts">
              {partsIn(parts, [bar.row]).map((part) => (
                <i
                  key={part.column}
                  style={{
                    flexBasis: `${((numberIn(bar.row, part.column) ?? 0) / longest) * 100}%`,
                    background: colourOf(part.category),
                  }}
                />
              ))}
            </span>
            {!isUpright && <span class="stack-total">{formatDuration(bar.total)}</span>}
          </a>
        ))}
      </div>
      {isUpright && (
        <div class="stacks-axis">
          <span>{bars[0]?.label}</span>
          <b>{bars.find((bar) => bar.isMarked)?.label.concat(" is marked")}</b>
          <span>{bars.at(-1)?.label}</span>
        </div>
      )}
      {isCapped && <p class="note">Faint bars over {formatDuration(longest)} are not to scale.</p>}
      <Legend
        items={partsIn(
          parts,
          bars.map((bar) => bar.row),
        )}
      />
    </div>
  );
}
