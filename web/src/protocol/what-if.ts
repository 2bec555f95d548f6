import type { Scope, TablePage } from "./table";

/** As the flags of `stepscope whatif`. A factor multiplies durations, and is 1 if absent. */
export interface Changes {
  /** The operator, kernel, annotation, module or function that `factor` is for. */
  scale?: string;
  factor?: string;
  comm?: string;
  host?: string;
  balance?: string;
}

/** api/whatif. The command's row. */
export interface Prediction extends TablePage {
  /** Quoted for a shell. Null if no command makes this choice, or none is safe to paste. */
  command: string | null;
}

export interface WhatIfRoutes {
  whatif: [Scope & Changes, Prediction];
}
