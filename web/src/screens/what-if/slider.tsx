import { useEffect, useRef, useState } from "preact/hooks";
import { useSelected } from "../../selection";
import { describeFactor } from "./factor";

/** Browsers refuse a page that changes its address much more often. */
const PAUSE_MS = 60;

export function Slider({ name, label }: { name: "factor" | "comm" | "host"; label: string }) {
  const [selected, setSelected] = useSelected(name);
  const [dragged, setDragged] = useState<string>();
  const [typed, setTyped] = useState<string>();
  const lastChange = useRef(0);
  useEffect(() => {
    if (dragged === undefined) return;
    const commit = (): void => {
      lastChange.current = Date.now();
      setSelected(dragged);
      setDragged((latest) => (latest === dragged ? undefined : latest));
    };
    const timer = setTimeout(commit, Math.max(0, lastChange.current + PAUSE_MS - Date.now()));
    return () => clearTimeout(timer);
  }, [dragged]);
  const value = dragged ?? (selected || "1");
  return (
    <div class="slider">
      <input
        type="range"
        aria-label={label}
        aria-valuetext={describeFactor(value)}
        min="0"
        max="2"
        step="0.05"
        value={value}
        onInput={(event) => setDragged(event.currentTarget.value)}
      />
      <input
        type="number"
        aria-label={`${label}, as a factor`}
        min="0"
        step="any"
        value={typed ?? value}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onChange={(event) => {
          setSelected(event.currentTarget.value);
          setTyped(undefined);
        }}
      />
      <span class="note">{describeFactor(value)}</span>
    </div>
  );
}
