// What all screens share. It lives in the URL's fragment, so that a link shows the same view.
import { effect, signal } from "@preact/signals";

export type Selection = Readonly<Record<string, string | undefined>>;

function parse(): Selection {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * Shared keys: screen, run, worker, window, step, and from and to on the aligned clock. A screen may
 * add its own. The timeline also reads `find`: the whole name of an event to go to.
 */
export const selection = signal<Selection>(parse());

/** The link to the current selection with some changes. Undefined removes a key. */
export function linkTo(changes: Selection): string {
  const entries = Object.entries({ ...selection.value, ...changes });
  const kept = entries.filter((entry): entry is [string, string] => entry[1] !== undefined);
  return `#${new URLSearchParams(kept)}`;
}

/** Use `replace` for changes too small to deserve a stop of the Back button. */
export function select(changes: Selection, replace = false): void {
  history[replace ? "replaceState" : "pushState"](null, "", linkTo(changes));
  selection.value = parse();
}

effect(() => {
  const follow = (): void => {
    selection.value = parse();
  };
  addEventListener("hashchange", follow);
  return () => removeEventListener("hashchange", follow);
});
