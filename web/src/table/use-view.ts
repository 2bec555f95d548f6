import { useState } from "preact/hooks";
import { report } from "../data/report";
import type { Paging } from "../protocol";
import { select, selection } from "../selection";

export const PAGE_ROWS = 100;

type Setting = "sort" | "search" | "group" | "details";

export interface View {
  paging: Paging & { offset: number };
  group?: string;
  details: boolean;
  set: (setting: Setting, value?: string) => void;
  setOffset: (offset: number) => void;
}

/**
 * How the user has arranged a table. It is in the URL, so that a link shows the same rows.
 * Paging starts over when the arrangement or `subject` changes.
 */
export function useView(table: string, subject: object): View {
  const get = (setting: Setting): string | undefined => selection.value[`${table}.${setting}`];
  const [sort, search] = [get("sort"), get("search")];
  const group = report ? undefined : get("group");
  const key = JSON.stringify([subject, sort, search, group]);
  const [place, setPlace] = useState({ key, offset: 0 });
  return {
    paging: { sort, search, offset: place.key === key ? place.offset : 0, limit: PAGE_ROWS },
    group,
    details: get("details") !== undefined,
    set: (setting, value) => {
      // Another grouping may not have the column that is sorted by.
      const unsorted = setting === "group" ? { [`${table}.sort`]: undefined } : {};
      select({ ...unsorted, [`${table}.${setting}`]: value || undefined }, true);
    },
    setOffset: (offset) => setPlace({ key, offset }),
  };
}
