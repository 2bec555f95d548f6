export type Unit =
  | "text"
  | "name"
  | "path"
  | "prose"
  | "flag"
  | "id"
  | "count"
  | "duration"
  | "instant"
  | "bytes"
  | "number"
  | "share"
  | "flops"
  | "flop_rate"
  | "byte_rate";

/** An id or a count beyond 2^53 comes as text. */
export type Cell = string | number | boolean | null;

export interface Column {
  name: string;
  unit: Unit;
  description: string;
  /** Not shown unless asked for. */
  is_detail: boolean;
  /** Over all rows that match the search, for amounts. The largest is by absolute value. */
  max: number | null;
  sum: number | null;
}

/** Lists are written like "0,3,8-11". */
export interface Scope {
  run: string;
  worker?: string;
  window?: string;
  step?: string;
  /** The name of one phase. Default: means cover the main phase. */
  phase?: string;
  /** Events count if they start in this range, steps if it touches them, and GPU time is cut to it. */
  from?: number;
  to?: number;
}

export interface Paging {
  /** COLUMN, COLUMN:asc or COLUMN:desc. */
  sort?: string;
  /** Keeps rows with this in any text column, whatever its case. */
  search?: string;
  offset?: number;
  /** Default 200; 0 for all. */
  limit?: number;
  /** "csv" sends all matching rows as a download instead. */
  format?: "csv";
}

export interface TableRequest extends Scope, Paging {
  name: string;
  /** Separated by commas. */
  group_by?: string;
  /** For memory_owners: at_peak_bytes is then what is alive at this instant. */
  at?: number;
  /** Keeps the rows of this device. */
  device?: string;
  /** Keeps the rows with an amount in this column. */
  nonzero?: string;
}

/** api/table. The same numbers as `stepscope report`, without the run column. */
export interface TablePage {
  columns: Column[];
  rows: Cell[][];
  /** Rows that match the search. */
  total: number;
  /** Short forms of this page's cells of unit "name", as [whole, short]. */
  short_names: [string, string][];
  /** What is missing, and how to record it. */
  if_empty: string;
  /** The user asked for each column, as in a query, so none is hidden. */
  keeps_columns?: boolean;
}

export interface TableRoutes {
  table: [TableRequest, TablePage];
}
