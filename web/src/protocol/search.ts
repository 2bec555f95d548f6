import type { Scope } from "./table";

/** A part of any name that a screen shows, whatever its case, or with `exact` all of one. */
export interface NameQuery {
  text: string;
  exact?: 1;
}

/** What is behind a table's row. `columns` lists, with commas, the cells that tell the row. */
export interface RowQuery extends Pick<Scope, "step" | "phase" | "from" | "to"> {
  table: string;
  columns: string;
  /** Left out for null. */
  [cell: `cell.${string}`]: string;
  /** As for memory_owners. */
  at?: number;
}

export type SearchRequest = (NameQuery | RowQuery) & {
  run: string;
  file: number;
  /** Which match, in time order and wrapping around. Default: the first at or after `after`. */
  index?: number;
  after?: number;
};

/** An event, a part of one, or a stretch without any, such as an idle gap. */
export interface Match {
  id: number | null;
  start_ns: number;
  duration_ns: number;
}

/** api/search, over one file. */
export interface SearchResult {
  count: number;
  index: number;
  match: Match | null;
  /** Further calls that ran inside a replayed graph, and so have no place in the timeline. */
  replayed: number;
}

export interface SearchRoutes {
  search: [SearchRequest, SearchResult];
}
