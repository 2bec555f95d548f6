// Draws what leads from one rank to another, in the coordinates of the rows.
import type { Painter } from "./canvas";
import type { JobPath } from "./job-path";
import { holdsLane, LANE_HEIGHT, laneTop, type Row } from "./layout";
import { hopsIn, MOST_ARROWS } from "./legs";
import type { Model } from "./model";
import { outlinePlace } from "./paint-selection";
import { overlaps } from "./span";
import type { Spot, Ties } from "./ties";

const OFF_SCREEN = 4000;
/** More arrows than these are drawn faintly. */
const CROWD = 24;
const HEAD = 7;
const LEG_HEIGHT = 5;

class Arrows {
  private readonly rows = new Map<number, Row[]>();

  constructor(
    private readonly painter: Painter,
    private readonly model: Model,
  ) {
    for (const row of model.rows.value) {
      const known = this.rows.get(row.file.file);
      if (known) known.push(row);
      else this.rows.set(row.file.file, [row]);
    }
  }

  pathLane(file: number): number | undefined {
    const row = this.rows.get(file)?.find((r) => r.type === "track" && r.track.kind === "path");
    return row?.type === "track" ? row.track.first_lane : undefined;
  }

  draw(from: Spot, to: Spot, colour: string, width: number, alpha = 1): void {
    const [start, end] = [this.pointOf(from), this.pointOf(to)];
    if (!start || !end) return;
    const { context } = this.painter;
    const angle = Math.atan2(end.y - start.y, end.x - start.x);
    const back = (turn: number): [number, number] => [
      end.x - HEAD * Math.cos(angle + turn),
      end.y - HEAD * Math.sin(angle + turn),
    ];
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, globalAlpha: alpha });
    context.lineWidth = width;
    context.beginPath();
    context.moveTo(start.x, start.y);
    context.lineTo(...back(0));
    context.stroke();
    context.beginPath();
    context.arc(start.x, start.y, 2.25, 0, 2 * Math.PI);
    context.moveTo(end.x, end.y);
    context.lineTo(...back(0.5));
    context.lineTo(...back(-0.5));
    context.fill();
  }

  private pointOf({ file, lane = -1, instant }: Spot): { x: number; y: number } | null {
    const rows = this.rows.get(file) ?? [];
    const row = rows.find((r) => r.type === "track" && holdsLane(r.track, lane)) ?? rows[0];
    if (!row) return null;
    const x = this.model.scale.value.x(instant);
    return {
      x: Math.max(-OFF_SCREEN, Math.min(this.painter.width + OFF_SCREEN, x)),
      y: row.type === "track" ? laneTop(row, lane) + LANE_HEIGHT / 2 : row.top + row.height - 4,
    };
  }
}

function paintJobPath(painter: Painter, model: Model, path: JobPath, arrows: Arrows): void {
  const legs = path.legs.value ?? [];
  const scale = model.scale.value;
  const { accent } = painter.palette;
  const closed = new Map(
    model.visibleRows.value.flatMap((row) =>
      row.type === "file" && !row.open ? [[row.file.file, row.top + row.height] as const] : [],
    ),
  );
  for (const leg of legs) {
    const bottom = closed.get(leg.file);
    if (bottom === undefined) continue;
    painter.box(scale.x(leg.from), scale.x(leg.to), bottom - LEG_HEIGHT - 1, LEG_HEIGHT, accent);
  }
  const hops = hopsIn(legs, model.view.value);
  const spot = (file: number, instant: number) => ({ file, lane: arrows.pathLane(file), instant });
  const [width, alpha] = hops.length > CROWD ? [1, 0.55] : [1.5, 1];
  for (const [left, joined] of hops.length > MOST_ARROWS ? [] : hops) {
    arrows.draw(spot(left.file, left.to), spot(joined.file, joined.from), accent, width, alpha);
  }
}

function paintTransfers(painter: Painter, model: Model, ties: Ties, arrows: Arrows): void {
  const inView = ties.transfers.value.filter(([{ instant: a }, { instant: b }]) =>
    overlaps({ from: Math.min(a, b), to: Math.max(a, b) }, model.view.value),
  );
  for (const [send, receive] of inView.length > MOST_ARROWS ? [] : inView) {
    arrows.draw(send, receive, painter.palette.text, 1, inView.length > CROWD ? 0.25 : 0.5);
  }
}

function paintPeers(painter: Painter, model: Model, ties: Ties, arrows: Arrows): void {
  const picked = model.picked.value;
  if (!picked) return;
  const own = (instant: number): Spot => ({ file: picked.file, lane: picked.event.lane, instant });
  const { text } = painter.palette;
  for (const meeting of picked.event.meetings) {
    for (const other of meeting.others) {
      const place = ties.peers.value.get(`${other.file} ${other.id}`);
      // A collective may have hundreds of closed ranks. A transfer has one.
      if (!place && meeting.role === "collective") continue;
      const theirs = (instant: number): Spot => ({ file: other.file, lane: place?.lane, instant });
      if (meeting.role === "recv") {
        arrows.draw(theirs(other.moved_ns), own(meeting.done_ns), text, 1.5);
      } else if (meeting.role === "send") {
        arrows.draw(own(meeting.moved_ns), theirs(other.done_ns), text, 1.5);
      } else arrows.draw(own(picked.event.start_ns), theirs(other.start_ns), text, 1.25, 0.85);
      if (place) outlinePlace(painter, model, other.file, place);
    }
  }
}

export function paintTies(painter: Painter, model: Model, path: JobPath, ties: Ties): void {
  const arrows = new Arrows(painter, model);
  // The path's hops are the transfers that matter, and the others would be taken for hops.
  if (path.isWanted.value) paintJobPath(painter, model, path, arrows);
  else paintTransfers(painter, model, ties, arrows);
  paintPeers(painter, model, ties, arrows);
}
