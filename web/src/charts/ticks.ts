/** Round values from `from` to `to`: at most about `count` of them. */
export function ticks(from: number, to: number, count: number): number[] {
  const rough = Math.max(1, (to - from) / count);
  const power = 10 ** Math.floor(Math.log10(rough));
  return multiples(from, to, power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10));
}

/** Likewise from 0, round in binary units. */
export function byteTicks(to: number, count: number): number[] {
  return multiples(0, to, 2 ** Math.ceil(Math.log2(Math.max(1, to / count))));
}

function multiples(from: number, to: number, step: number): number[] {
  const first = Math.ceil(from / step);
  const length = Math.max(0, Math.floor(to / step) - first + 1);
  return Array.from({ length }, (_, at) => (first + at) * step);
}
