// One tooltip for the page. The browser's own is too slow for reading a chart, and ignores focus.
import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { selection } from "../selection";

export interface Tip {
  title: string;
  text?: string;
  /** Labels, values and, for a swatch, colours. */
  lines?: [string, string, string?][];
}

const GAP = 14;
const shown = signal<(Tip & { x: number; y: number }) | null>(null);

export function showTip(tip: Tip, x: number, y: number): void {
  shown.value = { ...tip, x, y };
}

export function hideTip(): void {
  shown.value = null;
}

/** Spread these on an element to give it a tooltip. */
export function tipped(tip: () => Tip) {
  return {
    onMouseMove: (event: MouseEvent) => showTip(tip(), event.clientX, event.clientY),
    onMouseLeave: hideTip,
    onFocus: (event: FocusEvent) => {
      const element = event.currentTarget as Element;
      const box = element.getBoundingClientRect();
      if (element.matches(":focus-visible")) showTip(tip(), box.left, box.bottom - GAP / 2);
    },
    onBlur: hideTip,
  };
}

export function Tooltip() {
  const ref = useRef<HTMLDivElement>(null);
  const tip = shown.value;
  // An element that is removed under the pointer never reports that the pointer left.
  useEffect(() => selection.subscribe(hideTip), []);
  useLayoutEffect(() => {
    const box = ref.current;
    if (!box || !tip) return;
    const place = (at: number, size: number, room: number): string =>
      `${Math.max(4, at + GAP + size > room ? at - GAP - size : at + GAP)}px`;
    box.style.left = place(tip.x, box.offsetWidth, innerWidth);
    box.style.top = place(tip.y, box.offsetHeight, innerHeight);
  });
  if (!tip) return null;
  return (
    <div class="tooltip" role="tooltip" ref={ref}>
      <strong>{tip.title}</strong>
      {tip.text && <p>{tip.text}</p>}
      {tip.lines?.map(([label, value, colour]) => (
        <div class="tooltip-line" key={label}>
          {colour && <i class="swatch" style={{ background: colour }} />}
          <span>{label}</span>
          {value}
        </div>
      ))}
    </div>
  );
}
