// Keeps the timeline and the URL in step. It adds the keys view=FROM_TO and event=FILE_ID.
import { batch, effect, untracked } from "@preact/signals";
import { type Selection, select, selection } from "../selection";
import { filesFor, spanOfSteps } from "./arrival";
import type { Model } from "./model";
import type { Search } from "./search";
import { parseSpan } from "./span";

// Safari throws after 100 changes of the history in 30 seconds.
const WRITE_INTERVAL_MS = 400;

function placeOf(model: Model): Selection {
  const { from, to } = model.view.value;
  const picked = model.picked.value;
  return {
    view:
      from === model.bounds.value.from && to === model.bounds.value.to
        ? undefined
        : `${Math.round(from)}_${Math.round(to)}`,
    event: picked ? `${picked.file}_${picked.event.id}` : undefined,
  };
}

/** Returns the function that stops it. */
export function followUrl(model: Model, search: Search): () => void {
  const home = selection.peek();
  const isHere = (now: Selection) => now.screen === home.screen && now.run === home.run;
  let seen: Selection | null = null;
  let arrivals = 0;
  let arriving = false;
  let timer: number | undefined;

  function write(): void {
    timer = undefined;
    const [now, place] = [selection.peek(), placeOf(model)];
    if (arriving || !isHere(now)) return;
    if (now.view === place.view && now.event === place.event && !now.find) return;
    seen = { ...now, ...place, find: undefined };
    select(seen, true);
  }

  function scheduleWrite(): void {
    timer ??= setTimeout(write, WRITE_INTERVAL_MS);
  }

  async function arrive(now: Selection, before: Selection | null): Promise<void> {
    const changed = (...keys: string[]) => !before || keys.some((key) => now[key] !== before[key]);
    const range = parseSpan(now.from, now.to);
    const newRange = changed("from", "to") && !model.madeRange() && range;
    if (!newRange && !changed("worker", "window", "step", "view", "event", "find")) return;

    const turn = ++arrivals;
    arriving = true;
    let focus = changed("view") ? parseSpan(...(now.view?.split("_") ?? [])) : null;
    const exact = focus !== null;
    focus ??= newRange || null;
    if (!focus && now.step && changed("step", "window")) {
      focus = await spanOfSteps(model.run, now).catch((error) => model.fail(error) ?? null);
      if (turn !== arrivals) return;
    }

    const [file, id] = (changed("event") && now.event?.split("_").map(Number)) || [];
    const owner = model.run.files.find((candidate) => candidate.file === file);
    batch(() => {
      if (changed("worker", "window", "step")) {
        model.openOnly(filesFor(model.run, now, focus));
        model.unpick();
      } else if (changed("event") || newRange) model.unpick();
      if (owner) model.setOpen(owner, true);
      if (focus) model[exact ? "show" : "fit"](focus);
      else model.show(changed("window", "step", "view") ? model.bounds.value : model.view.value);
    });
    if (now.find && changed("find"))
      await search.find(now.find, (focus ?? model.bounds.value).from);
    else if (owner && id !== undefined) await model.pick(owner.file, id, exact ? "stay" : "pan");
    if (turn !== arrivals) return;
    arriving = false;
    scheduleWrite();
  }

  const stops = [
    effect(() => {
      const [now, before] = [selection.value, seen];
      seen = now;
      if (isHere(now)) untracked(() => void arrive(now, before));
    }),
    effect(() => {
      placeOf(model);
      scheduleWrite();
    }),
  ];
  return () => {
    for (const stop of stops) stop();
    clearTimeout(timer);
    arrivals++;
    // Left in the URL, they would override where the next link into the timeline points.
    const now = selection.peek();
    if (!isHere(now) && (now.view || now.event || now.find)) {
      select({ view: undefined, event: undefined, find: undefined }, true);
    }
  };
}
