// What a run's verdict rests on (src/workspace/standing.cc), and its words when nothing is found.
import { numberIn, type Row, textIn } from "../../data/rows";
import { formatShare } from "../../format";

export function hasSteps(standing: Row): boolean {
  return standing.basis !== "snapshots" && standing.basis !== "dumps";
}

export function stopsJob(standing: Row, finding: Row): boolean {
  return textIn(standing, "stopping_kinds").split(",").includes(textIn(finding, "kind"));
}

/** As `stepscope summary` words it. `isWell` only if the run was judged and its time explained. */
export function withoutFindings(standing: Row, budget: Row[]): { text: string; isWell: boolean } {
  if (standing.basis === "snapshots")
    return { text: "No failed request, fragmentation or growth shows.", isWell: true };
  if (standing.basis === "dumps")
    return { text: `None. ${textIn(standing, "position")}`, isWell: false };
  if (standing.basis === "nothing")
    return { text: "None, since no step is in this selection.", isWell: false };
  if (standing.not_judged) return { text: `None, since ${standing.not_judged}.`, isWell: false };
  // The budget has a note on its unexplained part only when that is too large to pass over.
  const rest = budget.find((row) => row.part === "unexplained" && row.note);
  if (!rest) return { text: "Nothing stands out.", isWell: true };
  const share = formatShare(numberIn(rest, "share") ?? 0);
  return { text: `None, yet ${share} of the time is unexplained. ${rest.note}`, isWell: false };
}
