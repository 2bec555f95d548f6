import type { State } from "./state";
import type { TablePage } from "./table";

/** What an export chose of a run. What is absent was not limited. */
export interface Cut {
  run: string;
  /** Those that the tables cover, by place. The state lists the others too. */
  files: number[];
  steps?: number[];
  phase?: string;
  from?: number;
  to?: number;
}

export interface StoredTable {
  run: string;
  name: string;
  /** A run with several phases also has a budget for each. */
  phase?: string;
  /** How many rows the history had before neighbours were merged. */
  thinned_from?: number;
  /** In the usual order. Unless a verdict rests on it, it lacks rows beyond the first few thousand. */
  page: TablePage;
}

/** What `export --to html` puts in <script type="application/json" id="report"> in place of a server. */
export interface Report {
  state: State;
  cuts: Cut[];
  tables: StoredTable[];
}
