import type { EventPlace } from "../protocol";
import type { Painter } from "./canvas";
import { LANE_HEIGHT, laneTop } from "./layout";
import type { Model } from "./model";
import { type Scale, type Span, spanOf } from "./span";

/** Curves that end much further out than this are drawn slowly, or not at all. */
const OFF_SCREEN = 4000;

interface Box {
  left: number;
  right: number;
  top: number;
}

export function paintSpan(painter: Painter, scale: Scale, span: Span, colour: string): void {
  const [left, right] = [scale.x(span.from), scale.x(span.to)];
  painter.box(left, right, 0, painter.height, colour, 0.08);
  for (const x of [left, right]) painter.box(x, x, 0, painter.height, colour);
}

function outline({ context }: Painter, { left, right, top }: Box, width: number): void {
  context.lineWidth = width;
  context.strokeRect(left - 0.5, top - 0.5, Math.max(right - left, 1) + 1, LANE_HEIGHT);
}

function arrow({ context }: Painter, source: Box, target: Box): void {
  const x = Math.max(source.left, Math.min(source.right, target.left - 12));
  const [y, endY] = [source.top + LANE_HEIGHT / 2, target.top + LANE_HEIGHT / 2];
  const bend = Math.max(24, Math.min(120, Math.abs(target.left - x) / 2));
  context.lineWidth = 1.25;
  context.beginPath();
  context.moveTo(x, y);
  context.bezierCurveTo(x + bend, y, target.left - bend - 6, endY, target.left - 6, endY);
  context.stroke();
  context.beginPath();
  context.arc(x, y, 2.5, 0, 2 * Math.PI);
  context.moveTo(target.left, endY);
  context.lineTo(target.left - 7, endY - 4);
  context.lineTo(target.left - 7, endY + 4);
  context.fill();
}

function boxOf(painter: Painter, model: Model, file: number, event: EventPlace): Box | undefined {
  const x = (instant: number): number =>
    Math.max(-OFF_SCREEN, Math.min(painter.width + OFF_SCREEN, model.scale.value.x(instant)));
  const row = model.rowOfLane(file, event.lane);
  const { from, to } = spanOf(event);
  return row && { left: x(from), right: x(to), top: laneTop(row, event.lane) };
}

export function outlinePlace(
  painter: Painter,
  model: Model,
  file: number,
  event: EventPlace,
): void {
  const box = boxOf(painter, model, file, event);
  if (box) outline(painter, box, 1.25);
}

export function paintPicked(painter: Painter, model: Model): void {
  const picked = model.picked.value;
  if (!picked) return;
  const boxesOf = (events: EventPlace[]): Box[] =>
    events.flatMap((event) => boxOf(painter, model, picked.file, event) ?? []);
  const [own] = boxesOf([picked.event]);
  if (!own) return;

  const { context, palette } = painter;
  const targets = boxesOf(picked.event.targets);
  context.strokeStyle = palette.text;
  context.fillStyle = palette.text;
  context.globalAlpha = targets.length > 12 ? 0.3 : 0.85;
  for (const target of targets) arrow(painter, own, target);
  context.globalAlpha = 0.85;
  for (const source of boxesOf(picked.event.sources)) arrow(painter, source, own);
  context.globalAlpha = 1;
  outline(painter, own, 2);
}
