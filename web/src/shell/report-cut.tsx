import "./report-cut.css";
import { describeCut } from "../data/cut";
import { report } from "../data/report";
import type { Run } from "../data/store";

/** Stands in an exported page where the viewer has its filters. */
export function ReportCut({ run }: { run: Run }) {
  const cut = report?.cuts.find((other) => other.run === run.name);
  const phrases = cut ? describeCut(cut, run.files) : [];
  if (phrases.length === 0) return <span class="note">Exported report</span>;
  return <span class="report-cut">Exported report of only {phrases.join("; ")}</span>;
}
