// What the server sends. Every route is a GET under api/, relative to the page. A failure has a
// status of 400 or more and the body { error: string }.
//
// Instants in tables count nanoseconds from the run's first event, on their own rank's clock.
// Everything else is on the aligned clock: that instant less the file's clock_offset_ns.

import type { DiffRoutes } from "./diff";
import type { JobRoutes } from "./job";
import type { SearchRoutes } from "./search";
import type { SqlRoutes } from "./sql";
import type { StateRoutes } from "./state";
import type { TableRoutes } from "./table";
import type { TimelineRoutes } from "./timeline";
import type { WhatIfRoutes } from "./what-if";

export * from "./diff";
export * from "./job";
export * from "./report";
export * from "./search";
export * from "./sql";
export * from "./state";
export * from "./table";
export * from "./timeline";
export * from "./what-if";

/** Each route's request and reply. */
export type Routes = DiffRoutes &
  JobRoutes &
  SearchRoutes &
  SqlRoutes &
  StateRoutes &
  TableRoutes &
  TimelineRoutes &
  WhatIfRoutes;
