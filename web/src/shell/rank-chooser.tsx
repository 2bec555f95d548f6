import { formatList } from "../address/lists";
import { namesOf } from "../address/names";
import { type Run, workersOf } from "../data/store";
import { select, selection } from "../selection";
import { Choice, type Option } from "../ui/controls";
import { Typed } from "./typed";

/** A longer menu is slower to search than a number is to type. */
const MOST_IN_MENU = 32;

export function RankChooser({ run }: { run: Run }) {
  const { worker = "" } = selection.value;
  const workers = workersOf(run);
  if (workers.length < 2 && !worker) return null;
  const names = namesOf(run);
  const all = `All ${workers.length}`;
  const chosen = worker && names.ofWorkers(worker);

  if (workers.length > MOST_IN_MENU) {
    const choose = (text: string): string | undefined => {
      const items = text.split(",").filter(Boolean);
      const found = items.map((item) => names.workers(item));
      const absent = items.find((_, at) => found[at]?.length === 0);
      if (absent === undefined) select({ worker: formatList(found.flat()) || undefined });
      return absent && `This run has no rank ${absent}. Write ranks like 0,3,8-11.`;
    };
    const hints = workers.map((file) => names.ofWorkers(`${file.worker}`));
    const props = { label: "Rank", title: "Ranks, such as 3 or 0,8-11", placeholder: all };
    // Numbers need no hints, but nobody remembers the names of processes.
    const processes = hints.filter((hint) => !/^\d+$/.test(hint));
    return <Typed {...props} value={chosen} hints={processes} onChange={choose} />;
  }

  const options = workers.map((file): Option => {
    const isAlone = workers.every((other) => other === file || other.label !== file.label);
    return [`${file.worker}`, isAlone ? file.label : file.worker_name];
  });
  if (/[,-]/.test(worker)) options.push([worker, `ranks ${chosen}`]);
  return (
    <Choice
      label="Rank"
      value={worker}
      options={[["", all], ...options]}
      onChange={(value) => select({ worker: value || undefined })}
    />
  );
}
