import { signal, useSignalEffect } from "@preact/signals";
import type { RefObject } from "preact";
import { useRef } from "preact/hooks";
import { type Palette, readPalette } from "./palette";

const KEPT_WIDTHS = 5000;

const look = signal<{ palette: Palette; ratio: number } | null>(null);
const textWidths = new Map<string, number>();

/** Follows the theme and the screen's density, until the returned function is called. */
export function watchLook(): () => void {
  const update = (): void => {
    look.value = { palette: readPalette(), ratio: devicePixelRatio };
  };
  const observer = new MutationObserver(update);
  observer.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  addEventListener("resize", update);
  update();
  return () => {
    observer.disconnect();
    removeEventListener("resize", update);
  };
}

/** Draws in CSS pixels, with edges on the screen's own pixels. */
export class Painter {
  constructor(
    readonly context: CanvasRenderingContext2D,
    readonly palette: Palette,
    readonly ratio: number,
    readonly width: number,
    readonly height: number,
  ) {}

  snap(position: number): number {
    return Math.round(position * this.ratio) / this.ratio;
  }

  /** At least a pixel wide. Clipped here, as a canvas loses precision on huge coordinates. */
  box(left: number, right: number, top: number, height: number, fill: string, alpha = 1): void {
    if (right < -1 || left > this.width) return;
    const x = this.snap(Math.max(left, -1));
    const y = this.snap(top);
    const width = Math.max(1, this.snap(Math.min(right, this.width + 1)) - x);
    this.context.globalAlpha = alpha;
    this.context.fillStyle = fill;
    this.context.fillRect(x, y, width, this.snap(top + height) - y);
  }

  measure(text: string): number {
    if (textWidths.size > KEPT_WIDTHS) textWidths.clear();
    const width = textWidths.get(text) ?? this.context.measureText(text).width;
    textWidths.set(text, width);
    return width;
  }

  /** Cut short with an ellipsis if it is wider than `room`. */
  text(text: string, x: number, middle: number, fill: string, room = Infinity, alpha = 1): void {
    const width = this.measure(text);
    const fits = Math.floor(((room - 10) / width) * text.length);
    if (width > room && fits < 3) return;
    const shown = width > room ? `${text.slice(0, fits)}…` : text;
    this.context.globalAlpha = alpha;
    this.context.fillStyle = fill;
    this.context.fillText(shown, this.snap(x), this.snap(middle), Math.min(room, width + 1));
  }
}

/** Repaints whenever a signal changes that `size` or `paint` reads. */
export function useCanvas(
  size: () => [width: number, height: number],
  paint: (painter: Painter) => void,
): RefObject<HTMLCanvasElement> {
  const ref = useRef<HTMLCanvasElement>(null);
  useSignalEffect(() => {
    const [width, height] = size();
    const [canvas, current] = [ref.current, look.value];
    const context = canvas?.getContext("2d");
    if (!canvas || !context || !current || width <= 0) return;
    const { palette, ratio } = current;
    const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
    if (canvas.width !== across || canvas.height !== down) {
      [canvas.width, canvas.height] = [across, down];
    }
    canvas.style.width = `${across / ratio}px`;
    canvas.style.height = `${down / ratio}px`;
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, width + 1, height + 1);
    context.font = palette.font;
    context.textBaseline = "middle";
    paint(new Painter(context, palette, ratio, width, height));
  });
  return ref;
}
