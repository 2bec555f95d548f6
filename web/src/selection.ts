// What all screens share. It lives in the URL's fragment, so that a link shows the same view.
import { computed, effect, signal } from "@preact/signals";
import {
  formatKeys,
  type Keys,
  parseKeys,
  type Reading,
  read,
  spell,
  withUnread,
} from "./address/address";
import { runFor } from "./data/state";

export type Selection = Keys;

const address = signal(parseKeys(location.hash));

const reading = computed((): Reading => {
  const run = runFor(address.value.run);
  return run ? read(address.value, run) : { selection: address.value, problems: [], unread: {} };
});

/**
 * Shared keys: screen, run, worker, window, step, phase, and from and to on the aligned clock. A
 * screen may add its own. Positions and instants change here when traces arrive, so that they go on
 * meaning the same; address/address.ts lists the keys that may hold them.
 */
export const selection = computed((): Selection => reading.value.selection);

/** What the address names and the run does not have. */
export const addressProblems = computed(() => reading.value.problems);

function addressWith(changes: Selection): Keys {
  const next = { ...selection.value, ...changes };
  const run = runFor(next.run);
  return run ? spell(next, run) : next;
}

/** The link to the current selection with some changes. Undefined removes a key. */
export function linkTo(changes: Selection): string {
  return formatKeys(addressWith(changes));
}

function go(next: Keys, replace: boolean): void {
  const fragment = formatKeys(next);
  const known = formatKeys(address.peek());
  // After Back, the location changes a moment before hashchange says so, and must not be overwritten.
  const isLeaving = formatKeys(parseKeys(location.hash)) !== known;
  if (fragment === known || (replace && isLeaving)) return;
  history[replace ? "replaceState" : "pushState"](null, "", fragment);
  address.value = parseKeys(fragment);
}

/** Use `replace` for changes too small to deserve a stop of the Back button. */
export function select(changes: Selection, replace = false): void {
  const next = addressWith(changes);
  go(replace ? withUnread(next, reading.peek().unread) : next, replace);
}

/** Like useState, for a piece of a screen's state that belongs in a link. "" removes the key. */
export function useSelected(key: string): [string | undefined, (value?: string) => void] {
  return [selection.value[key], (value) => select({ [key]: value || undefined }, true)];
}

addEventListener("hashchange", () => {
  address.value = parseKeys(location.hash);
});

// An address that holds positions gets names before a new trace can change what they mean.
effect(() => {
  const { worker, window, from, to, at, view, clock, event, open } = address.value;
  const hasPositions =
    worker || window || (!clock && (from || to || at || view)) || /^\d+_\d+$/.test(event ?? "");
  if ((hasPositions || /^[\d,]+$/.test(open ?? "")) && reading.value.problems.length === 0)
    go(addressWith({}), true);
});
