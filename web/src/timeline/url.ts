// Keeps the timeline and the selection in step. Its keys are view=FROM_TO, event=FILE_ID,
// open=FILE,FILE, path=1, and one of search=TEXT, find=WHOLE_NAME and row=ROW_KEY.
import { batch, effect, untracked } from "@preact/signals";
import { parseRowKey } from "../data/row-key";
import { currentRun } from "../data/store";
import { type Selection, select, selection } from "../selection";
import { filesFor, filesIn, spanOfSteps } from "./arrival";
import type { Model } from "./model";
import type { Search } from "./search";
import { parseSpan } from "./span";

// Safari throws after 100 changes of the history in 30 seconds.
const WRITE_INTERVAL_MS = 400;

const SEARCH_KEYS = ["search", "find", "row"];
const OWN_KEYS = ["view", "event", "open", "path", ...SEARCH_KEYS];
const FILE_KEYS = ["worker", "window", "step"];

const viewIn = (chosen: Selection) => parseSpan(...(chosen.view?.split("_") ?? []));

/** Leaves out what the rest of the selection would give anyway. */
function placeOf(model: Model, search: Search, now: Selection): Selection {
  const [{ from, to }, bounds] = [model.view.value, model.bounds.value];
  const [picked, row, text] = [model.picked.value, search.row.value, search.text.value];
  const showsAll = from === bounds.from && to === bounds.to && !now.step && !now.from;
  const open = model.openFiles.value.map(({ file }) => file).join();
  const usual = filesFor(model.run, now, showsAll ? null : { from, to });
  return {
    view: showsAll ? undefined : `${Math.round(from)}_${Math.round(to)}`,
    event: picked ? `${picked.file}_${picked.event.id}` : undefined,
    open: open === usual.map(({ file }) => file).join() ? undefined : open,
    path: model.showPath.value ? "1" : undefined,
    search: (!search.exact.value && text) || undefined,
    find: (search.exact.value && text) || undefined,
    row: row ? JSON.stringify(row) : undefined,
  };
}

/** Tells a whole new address, from a link or Back, from a change that a control makes to this one. */
function watchNavigation(signal: AbortSignal): () => boolean {
  let under = 0;
  const note = (): void => {
    under++;
    setTimeout(() => under--);
  };
  for (const type of ["popstate", "hashchange"]) {
    addEventListener(type, note, { capture: true, signal });
  }
  return () => under > 0;
}

function adoptSearch(model: Model, search: Search, now: Selection): void {
  const row = now.row ? parseRowKey(now.row) : null;
  if (now.row && !row) model.fail("This link is damaged, and does not say which row it is for.");
  if (now.row) search.type("", false, row);
  else search.type(now.find ?? now.search ?? "", Boolean(now.find));
}

/** Returns the function that stops it. */
export function followUrl(model: Model, search: Search): () => void {
  const isHere = (now: Selection) =>
    now.screen === "timeline" && currentRun.peek()?.name === model.run.name;
  const stopped = new AbortController();
  const isNavigating = watchNavigation(stopped.signal);
  let seen: Selection | null = null;
  let hasLeftByLink = false;
  let arrivals = 0;
  let arriving = false;
  let writing = false;
  let timer: number | undefined;

  function write(): void {
    timer = undefined;
    const now = selection.peek();
    const place = placeOf(model, search, now);
    if (arriving || !isHere(now) || OWN_KEYS.every((key) => now[key] === place[key])) return;
    writing = true;
    try {
      select(place, true);
    } finally {
      writing = false;
    }
  }

  function scheduleWrite(): void {
    timer ??= setTimeout(write, WRITE_INTERVAL_MS);
  }

  /** Without `before`, all of the selection is obeyed. Otherwise only what has changed. */
  async function arrive(now: Selection, before: Selection | null): Promise<void> {
    const changed = (...keys: string[]) => !before || keys.some((key) => now[key] !== before[key]);
    const isOwnRange = before !== null && model.madeRange();
    const newRange = changed("from", "to") && !isOwnRange ? parseSpan(now.from, now.to) : null;
    if (changed("path")) model.showPath.value = now.path === "1";
    if (!newRange && !changed(...FILE_KEYS, "view", "event", "open", ...SEARCH_KEYS)) {
      if (search.row.value && changed("from", "to", "phase")) await search.recount();
      return;
    }

    const turn = ++arrivals;
    arriving = true;
    model.fail("");
    const view = changed("view") ? viewIn(now) : null;
    let focus = view ?? newRange;
    if (!focus && now.step && changed("step", "window")) {
      focus = await spanOfSteps(model.run, now).catch((error) => model.fail(error) ?? null);
      if (turn !== arrivals) return;
    }

    const [file, id] = (changed("event") && now.event?.split("_")) || [];
    const [owner] = filesIn(model.run, file ?? "");
    batch(() => {
      if (changed(...FILE_KEYS, "open")) {
        const open = changed("open") ? now.open : undefined;
        model.openOnly(
          open === undefined ? filesFor(model.run, now, focus) : filesIn(model.run, open),
        );
      }
      if (changed(...FILE_KEYS, "event") || newRange) model.unpick();
      if (owner) model.setOpen(owner, true);
      if (focus) model[view ? "show" : "fit"](focus);
      else model.show(changed("window", "step", "view") ? model.bounds.value : model.view.value);
      if (changed(...SEARCH_KEYS)) adoptSearch(model, search, now);
      // A row that is one event is not on another rank.
      else if (search.row.value?.trace && changed(...FILE_KEYS)) search.type("");
    });

    const hasEvent = owner !== undefined && id !== undefined;
    if (hasEvent) await model.pick(owner.file, Number(id), view ? "stay" : "pan");
    if (turn !== arrivals) return;
    const isNew = changed(...SEARCH_KEYS) || (search.row.value && changed(...FILE_KEYS));
    // The steps or the range bound a row's events already, and its first may begin before them.
    const from = search.row.value ? Number.MIN_SAFE_INTEGER : (focus ?? model.bounds.value).from;
    await (isNew && !hasEvent && !view ? search.start(from) : search.recount());
    if (turn !== arrivals) return;
    arriving = false;
    scheduleWrite();
  }

  const stops = [
    effect(() => {
      const [now, before] = [selection.value, seen];
      seen = now;
      untracked(() => {
        if (!isHere(now)) hasLeftByLink = isNavigating();
        else if (!writing) void arrive(now, isNavigating() ? null : before);
      });
    }),
    effect(() => {
      placeOf(model, search, selection.peek());
      scheduleWrite();
    }),
  ];
  return () => {
    for (const stop of stops) stop();
    stopped.abort();
    clearTimeout(timer);
    arrivals++;
    search.type("");
    // Left in the selection, they would override where the next link into the timeline points. But
    // a link to another run's timeline has brought its own.
    const now = selection.peek();
    const areStale = !isHere(now) && !(hasLeftByLink && now.screen === "timeline");
    if (areStale && OWN_KEYS.some((key) => now[key] !== undefined)) {
      select(Object.fromEntries(OWN_KEYS.map((key) => [key, undefined])), true);
    }
  };
}
