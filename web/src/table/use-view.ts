import { useLayoutEffect, useRef } from "preact/hooks";
import { report } from "../data/report";
import type { Paging } from "../protocol";
import { select, selection } from "../selection";

export const PAGE_ROWS = 100;
const MOST_PAGES = 10_000_000;

type Setting = "sort" | "search" | "group" | "details";

export interface View {
  paging: Paging & { offset: number };
  group?: string;
  details: boolean;
  set: (setting: Setting, value?: string) => void;
  setOffset: (offset: number) => void;
}

/** The address that a link or the Back button led to last. It says which page it means. */
let followed: string | undefined;
// This comes before "hashchange", on which the page is drawn again.
addEventListener("popstate", () => (followed = location.href));

/**
 * How the user has arranged a table. It is in the URL, so that a link shows the same rows.
 * Paging starts over when the user changes the arrangement or `subject`.
 */
export function useView(table: string, subject: object): View {
  const get = (key: Setting | "page"): string | undefined => selection.value[`${table}.${key}`];
  const pageKey = `${table}.page`;
  const page = Math.min(Math.max(Number.parseInt(get("page") ?? "", 10) || 1, 1), MOST_PAGES);
  const setOffset = (offset: number): void =>
    select({ [pageKey]: offset > 0 ? String(offset / PAGE_ROWS + 1) : undefined }, true);

  const now = { subject: JSON.stringify(subject), address: location.href };
  const last = useRef(now);
  useLayoutEffect(() => {
    const { subject, address } = last.current;
    last.current = now;
    // A trace that arrives can change the subject's positions, but not the address.
    const isByUser = now.address !== address && now.address !== followed;
    if (page > 1 && now.subject !== subject && isByUser) setOffset(0);
  });

  const offset = (page - 1) * PAGE_ROWS;
  return {
    paging: { sort: get("sort"), search: get("search"), offset, limit: PAGE_ROWS },
    group: report ? undefined : get("group"),
    details: get("details") !== undefined,
    set: (setting, value) => {
      // Another grouping may not have the column that is sorted by.
      const unsorted = setting === "group" ? { [`${table}.sort`]: undefined } : {};
      const firstPage = setting === "details" ? {} : { [pageKey]: undefined };
      select({ ...unsorted, ...firstPage, [`${table}.${setting}`]: value || undefined }, true);
    },
    setOffset,
  };
}
