import type { Scale } from "./span";

const SPACING = 110;

/** Unlike a duration, an instant needs every digit down to `precision` to tell it from the next. */
export function formatInstant(ns: number, precision = 1, magnitude = Math.abs(ns)): string {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(magnitude) / 3)));
  const digits = Math.max(0, 3 * power - Math.floor(Math.log10(Math.max(precision, 1))));
  return `${(ns / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
}

export function ticksOf(scale: Scale): { x: number; label: string }[] {
  const least = Math.max(1, scale.nsPerPixel * SPACING);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const { from, to } = scale.span;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => {
    const instant = (first + index) * step;
    return { x: scale.x(instant), label: formatInstant(instant, step, Math.abs(to)) };
  });
}
