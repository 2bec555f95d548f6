import type { ComponentType } from "preact";
import { report } from "../data/report";
import type { Run } from "../data/store";
import { AllTables } from "../screens/all-tables";
import { Compare } from "../screens/compare";
import { Distributed } from "../screens/distributed";
import { Hang, useHasStopped } from "../screens/hang";
import { History } from "../screens/history";
import { useHasHistory } from "../screens/history/source";
import { Memory } from "../screens/memory";
import { Modules } from "../screens/modules";
import { Kernels, Operators } from "../screens/operators";
import { Overview } from "../screens/overview";
import { Serving, useIsServing } from "../screens/serving";
import { Sql } from "../screens/sql";
import { useCanReplay, WhatIf } from "../screens/what-if/what-if";
import { selection } from "../selection";
import { Timeline } from "../timeline/timeline";
import type { IconName } from "../ui/icon";

export interface Screen {
  /** Its name in the URL, and its icon's. */
  id: IconName;
  title: string;
  group: "Analyse" | "Explore";
  view: ComponentType<{ run: Run }>;
  needsServer?: boolean;
  /** A hook. While it says no, the screen is left out of the menu, but links to it still open. */
  useApplies?: (run: Run | undefined) => boolean;
}

const OVERVIEW: Screen = { id: "overview", title: "Overview", group: "Analyse", view: Overview };

const ALL: Screen[] = [
  OVERVIEW,
  { id: "timeline", title: "Timeline", group: "Analyse", view: Timeline, needsServer: true },
  {
    id: "whatif",
    title: "What if",
    group: "Analyse",
    view: WhatIf,
    needsServer: true,
    useApplies: useCanReplay,
  },
  { id: "operators", title: "Operators", group: "Analyse", view: Operators },
  { id: "kernels", title: "Kernels", group: "Analyse", view: Kernels },
  { id: "distributed", title: "Distributed", group: "Analyse", view: Distributed },
  { id: "hang", title: "Hang or crash", group: "Analyse", view: Hang, useApplies: useHasStopped },
  { id: "serving", title: "Serving", group: "Analyse", view: Serving, useApplies: useIsServing },
  { id: "history", title: "History", group: "Analyse", view: History, useApplies: useHasHistory },
  { id: "memory", title: "Memory", group: "Analyse", view: Memory },
  { id: "modules", title: "Modules and stacks", group: "Analyse", view: Modules },
  { id: "compare", title: "Compare", group: "Explore", view: Compare, needsServer: true },
  { id: "tables", title: "All tables", group: "Explore", view: AllTables },
  { id: "sql", title: "SQL", group: "Explore", view: Sql, needsServer: true },
];

export const SCREENS = ALL.filter((screen) => !(report && screen.needsServer));

export function currentScreen(): Screen {
  return SCREENS.find((screen) => screen.id === selection.value.screen) ?? OVERVIEW;
}
