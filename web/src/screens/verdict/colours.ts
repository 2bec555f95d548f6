// A finding has one colour, in the budget and in the list.
import type { Row } from "../../data/rows";
import type { Category } from "../../protocol";

const OF_FINDINGS: Category[] = ["sync", "comm", "runtime", "data_loading", "annotation", "python"];

/** By its place among the findings. A phase's budget can have a part that is not among them. */
export function categoryOfFinding(findings: Row[], kind: string): Category {
  const at = findings.findIndex((finding) => finding.kind === kind);
  return OF_FINDINGS[at % OF_FINDINGS.length] ?? "step";
}
