import type { Column, Paging, Scope, TablePage } from "./table";

/** api/sql, which also takes its parameters as the body of a POST. */
export interface SqlRequest extends Scope, Paging {
  text: string;
  /** Random, and new each time that the query is run. Pages of one result share it. */
  id: string;
}

export interface SqlTable {
  name: string;
  row: string;
  columns: Pick<Column, "name" | "unit" | "description">[];
}

export interface SqlRoutes {
  sql: [SqlRequest, TablePage];
  /** Ends that query, even if it has yet to arrive. */
  stop: [{ id: string }, object];
  columns: [object, { tables: SqlTable[] }];
}
