/** Nanoseconds on the aligned clock. */
export interface Span {
  from: number;
  to: number;
}

const SHORTEST_NS = 100;

export const lengthOf = (span: Span): number => span.to - span.from;
export const overlaps = (a: Span, b: Span): boolean => a.from <= b.to && b.from <= a.to;

export function spanOf(event: { start_ns: number; duration_ns: number }): Span {
  return { from: event.start_ns, to: event.start_ns + event.duration_ns };
}

export function parseSpan(from?: string, to?: string): Span | null {
  const span = { from: Number(from), to: Number(to) };
  return Number.isFinite(lengthOf(span)) && span.to >= span.from ? span : null;
}

export function union(spans: Span[]): Span {
  return spans.reduce(
    (a, b) => ({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) }),
    spans[0] ?? { from: 0, to: SHORTEST_NS },
  );
}

/** Adds a share of its length on each side. */
export function padded(span: Span, share: number): Span {
  const margin = Math.max(lengthOf(span) * share, (SHORTEST_NS - lengthOf(span)) / 2);
  return { from: span.from - margin, to: span.to + margin };
}

export function within(span: Span, bounds: Span): Span {
  const length = Math.min(Math.max(lengthOf(span), SHORTEST_NS), lengthOf(bounds));
  const from = Math.max(bounds.from, Math.min(span.from, bounds.to - length));
  return { from, to: from + length };
}

/** Keeps the instant at `anchor`, a share of the span, where it is. */
export function zoomed(span: Span, factor: number, anchor: number): Span {
  const length = Math.max(lengthOf(span) * factor, SHORTEST_NS);
  const from = span.from + (lengthOf(span) - length) * anchor;
  return { from, to: from + length };
}

export function centred(span: Span, instant: number): Span {
  return { from: instant - lengthOf(span) / 2, to: instant + lengthOf(span) / 2 };
}

/** Maps instants to pixels and back. */
export class Scale {
  readonly nsPerPixel: number;

  constructor(
    readonly span: Span,
    readonly width: number,
  ) {
    this.nsPerPixel = lengthOf(span) / Math.max(width, 1);
  }

  x(instant: number): number {
    return (instant - this.span.from) / this.nsPerPixel;
  }

  instant(x: number): number {
    return this.span.from + x * this.nsPerPixel;
  }
}
