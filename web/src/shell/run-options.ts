import type { Option } from "../ui/controls";

/** Without the folders that all runs share, which would push what differs out of sight. */
export function runOptions(runs: { name: string }[]): Option[] {
  const paths = runs.map((run) => run.name.split("/"));
  let shared = 0;
  const isShared = (path: string[]): boolean =>
    shared + 1 < path.length && path[shared] === paths[0]?.[shared];
  while (paths.length > 0 && paths.every(isShared)) shared++;
  return runs.map((run) => [run.name, run.name.split("/").slice(shared).join("/") || run.name]);
}
