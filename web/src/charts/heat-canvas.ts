// Where the heat map's cells go, and their colours.
import { formatDuration } from "../format";

export interface Heat {
  /** Labels, left to right and top down. */
  columns: string[];
  rows: string[];
  /** By row, then column. */
  cells: ({ value: number; link: () => string | undefined } | undefined)[][];
}

export type Place = [column: number, row: number];

export const LEFT = 64;
const TOP = 20;
export const LINE = 16;
/** The narrowest cell that can still be seen and pointed at. More columns wrap into bands. */
const NARROWEST = 4;

/** Cividis, which reads the same with any colour vision and in either theme. */
export const RAMP = [
  [0, 34, 78],
  [53, 69, 108],
  [102, 105, 112],
  [148, 142, 119],
  [200, 184, 102],
  [254, 232, 56],
];

function shade(share: number): string {
  const place = share * (RAMP.length - 1);
  const at = Math.min(Math.floor(place), RAMP.length - 2);
  const mixed = RAMP[at]?.map(
    (low, channel) => low + ((RAMP[at + 1]?.[channel] ?? 0) - low) * (place - at),
  );
  return `rgb(${mixed?.map(Math.round).join(",")})`;
}

export function layOut(heat: Heat, width: number) {
  const room = Math.max(width - LEFT, NARROWEST);
  const bands = Math.ceil((heat.columns.length * NARROWEST) / room);
  const perBand = Math.ceil(heat.columns.length / bands);
  const cellWidth = Math.min(160, room / perBand);
  const cellHeight = Math.max(3, Math.min(34, Math.floor(340 / bands / heat.rows.length)));
  const bandHeight = TOP + heat.rows.length * cellHeight + 8;
  return {
    bands,
    perBand,
    cellWidth,
    cellHeight,
    height: bands * bandHeight,
    x: (column: number) => LEFT + (column % perBand) * cellWidth,
    y: (column: number, row: number) =>
      Math.floor(column / perBand) * bandHeight + TOP + row * cellHeight,
    placeAt(x: number, y: number): Place | null {
      const column = Math.floor((x - LEFT) / cellWidth);
      if (column < 0 || column >= perBand) return null;
      return [
        Math.floor(y / bandHeight) * perBand + column,
        Math.floor(((y % bandHeight) - TOP) / cellHeight),
      ];
    },
  };
}

export type Layout = ReturnType<typeof layOut>;

export function paint(
  canvas: HTMLCanvasElement,
  heat: Heat,
  layout: Layout,
  least: number,
  most: number,
) {
  const context = canvas.getContext("2d");
  if (!context) return;
  const ratio = devicePixelRatio;
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = layout.height * ratio;
  context.font = `${11 * ratio}px ${getComputedStyle(canvas).fontFamily}`;
  context.textAlign = "center";
  context.textBaseline = "middle";
  const { cellWidth, cellHeight } = layout;
  const gap = Math.min(cellWidth, cellHeight) >= 8 ? 1 : 0;
  // Whole device pixels, or thin cells would blur into their neighbours.
  const snap = (at: number): number => Math.round(at * ratio);
  heat.cells.forEach((cells, row) => {
    cells.forEach((cell, column) => {
      if (!cell) return;
      const share = most > least ? (cell.value - least) / (most - least) : 0;
      const [x, y] = [layout.x(column), layout.y(column, row)];
      context.fillStyle = shade(share);
      context.fillRect(
        snap(x),
        snap(y),
        snap(x + cellWidth - gap) - snap(x),
        snap(y + cellHeight - gap) - snap(y),
      );
      if (cellWidth < 60 || cellHeight < LINE) return;
      context.fillStyle = share > 0.52 ? "#000" : "#fff";
      context.fillText(
        formatDuration(cell.value),
        snap(x + cellWidth / 2),
        snap(y + cellHeight / 2),
      );
    });
  });
}
