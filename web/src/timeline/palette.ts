// A canvas cannot use CSS variables, so they are read again whenever the theme changes.
import type { Category } from "../protocol";

export const CATEGORY_NAMES: Record<Category, string> = {
  step: "Step",
  operator: "Operator",
  annotation: "Annotation",
  runtime: "Runtime call",
  python: "Python",
  sampled: "Python, sampled",
  gc: "Garbage collection",
  gil: "GIL wait, sampled",
  data_loading: "Data loading",
  compute: "Compute",
  copy: "Copy",
  comm: "Communication",
  sync: "Synchronisation",
  idle: "Idle",
  other: "Other",
};

export type Palette = Record<"bg" | "panel" | "border" | "text" | "muted" | "accent", string> & {
  font: string;
  categories: Record<Category, { fill: string; ink: string }>;
};

/** Black or white, whichever has more contrast with a hex colour. */
function inkOn(colour: string): string {
  const digits = colour.length === 4 ? colour.replace(/\w/g, "$&$&") : colour;
  const luminance = [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => {
    const channel = Number.parseInt(digits.slice(1 + 2 * index, 3 + 2 * index), 16) / 255;
    return sum + weight * channel ** 2.2;
  }, 0);
  return luminance > 0.19 ? "#0b0e14" : "#ffffff";
}

export function readPalette(): Palette {
  const style = getComputedStyle(document.body);
  const read = (name: string): string => style.getPropertyValue(`--${name}`).trim();
  const categories = Object.keys(CATEGORY_NAMES).map((category) => {
    const fill = read(`c-${category}`);
    return [category, { fill, ink: inkOn(fill) }];
  });
  return {
    bg: read("bg"),
    panel: read("panel"),
    border: read("border"),
    text: read("text"),
    muted: read("muted"),
    accent: read("accent"),
    font: `11px ${style.fontFamily}`,
    categories: Object.fromEntries(categories),
  };
}
