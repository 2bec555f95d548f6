import type { EventDetails, EventPlace } from "../protocol";
import type { Model } from "./model";
import { itemsOf } from "./slices";
import { overlaps, type Span, spanOf } from "./span";

const ZOOM_STEP = 1.4;
const PAN_PIXELS = 120;
const SCROLL_PIXELS = 60;
/** A held key glides after this long, by one step in as much time again. */
const HOLD_MS = 130;

type Motion = (model: Model, steps: number) => void;

const zoomIn: Motion = (model, steps) => model.zoom(ZOOM_STEP ** -steps);
const zoomOut: Motion = (model, steps) => model.zoom(ZOOM_STEP ** steps);
const left: Motion = (model, steps) => model.pan(-PAN_PIXELS * steps);
const right: Motion = (model, steps) => model.pan(PAN_PIXELS * steps);
const down: Motion = (model, steps) => {
  model.scrollTop.value = Math.max(0, model.scrollTop.value + SCROLL_PIXELS * steps);
};

const MOTIONS: Record<string, Motion | undefined> = {
  w: zoomIn,
  "+": zoomIn,
  "=": zoomIn,
  s: zoomOut,
  "-": zoomOut,
  a: left,
  arrowleft: left,
  d: right,
  arrowright: right,
  arrowdown: down,
  arrowup: (model, steps) => down(model, -steps),
};

function selectedSpan(model: Model): Span | null {
  const picked = model.picked.value;
  return picked ? spanOf(picked.event) : (model.found.value ?? model.range.value);
}

export function fitSelection(model: Model): void {
  const span = selectedSpan(model);
  if (span) model.fit(span);
}

/** Gives the keyboard somewhere to start from. */
function pickFirstInView(model: Model): void {
  for (const row of model.visibleRows.value) {
    if (row.type !== "track" || !["stream", "thread"].includes(row.track.kind)) continue;
    const data = model.slices.lane(row.file.file, row.track.first_lane);
    const items = data ? [...itemsOf(data)] : [];
    const first = items.find((item) => item.id >= 0 && overlaps(item, model.view.value));
    if (first) return void model.pick(row.file.file, first.id, "pan");
  }
}

function follow(choose: (event: EventDetails) => EventPlace | null | undefined) {
  return (model: Model): void => {
    const picked = model.picked.value;
    const place = picked && choose(picked.event);
    if (!picked) pickFirstInView(model);
    else if (place) void model.pick(picked.file, place.id, "pan");
  };
}

function mark(model: Model, { shiftKey }: KeyboardEvent): void {
  const span = selectedSpan(model);
  if (!shiftKey) model.setRange(span);
  else if (!span) model.keptMarks.value = [];
  else {
    const others = model.keptMarks.value.filter((m) => m.from !== span.from || m.to !== span.to);
    model.keptMarks.value =
      others.length < model.keptMarks.value.length ? others : [...others, span];
  }
}

const COMMANDS: Record<string, ((model: Model, event: KeyboardEvent) => void) | undefined> = {
  f: fitSelection,
  m: mark,
  "0": (model) => model.show(model.bounds.value),
  ",": follow((event) => event.previous),
  ".": follow((event) => event.next),
  "[": follow((event) => event.sources[0]),
  "]": follow((event) => event.targets[0]),
  u: follow((event) => event.parents.at(-1)),
  c: (model) => {
    model.showPath.value = !model.showPath.value;
  },
  "/": () => document.querySelector<HTMLInputElement>(".tl-search input")?.select(),
  "?": (model) => {
    model.showHelp.value = !model.showHelp.value;
  },
  escape: (model) => {
    if (model.showHelp.value) model.showHelp.value = false;
    else if (model.picked.value || model.found.value) model.unpick();
    else model.setRange(null);
  },
};

/** Listens on the whole page, so that no click is needed first. Returns the function that stops. */
export function followKeys(model: Model, stepSearch: (direction: 1 | -1) => void): () => void {
  const held = new Map<string, { motion: Motion; since: number }>();
  let frame = 0;

  function glide(): void {
    const now = performance.now();
    for (const hold of held.values()) {
      if (now <= hold.since) continue;
      hold.motion(model, Math.min(1, (now - hold.since) / HOLD_MS));
      hold.since = now;
    }
    frame = held.size > 0 ? requestAnimationFrame(glide) : 0;
  }

  function press(event: KeyboardEvent): void {
    const inside = (selector: string) => (event.target as Element).closest?.(selector);
    // Some layouts type brackets with AltGr, which Windows reports as Ctrl and Alt.
    const key = event.key.toLowerCase();
    const modified = event.metaKey || ((event.ctrlKey || event.altKey) && !"[]".includes(key));
    if (modified || event.defaultPrevented || inside("input, select, textarea")) return;
    if (key.startsWith("arrow") && inside(".tl-panel, .tl-help")) return;
    const [motion, command] = [MOTIONS[key], COMMANDS[key]];
    if (motion) {
      if (!event.repeat) {
        motion(model, 1);
        held.set(event.code, { motion, since: performance.now() + HOLD_MS });
        frame ||= requestAnimationFrame(glide);
      }
    } else if (command) command(model, event);
    else if (key === "enter" && !inside("a, button, summary")) stepSearch(event.shiftKey ? -1 : 1);
    else return;
    event.preventDefault();
  }

  const stop = new AbortController();
  const options = { signal: stop.signal };
  addEventListener("keydown", press, options);
  addEventListener("keyup", (event) => held.delete(event.code), options);
  addEventListener("blur", () => held.clear(), options);
  return () => {
    stop.abort();
    cancelAnimationFrame(frame);
  };
}
