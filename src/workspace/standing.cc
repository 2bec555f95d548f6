#include "workspace/standing.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "findings/diagnosis.h"
#include "findings/engine/dump_overview.h"
#include "findings/registry.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

std::string KindsThatStop() {
  std::vector<std::string> names;
  for (const FindingKind& kind : FindingKinds()) {
    if (kind.stops_job) names.emplace_back(kind.name);
  }
  return Join(names, ",");
}

void StandingFromRun(const Run& run, const Query& query, Table& table) {
  const std::vector<StepRef> steps = StepsForMeans(run, query);
  const std::string stopping = KindsThatStop();
  if (run.IsOfSnapshots()) {
    table.Add({{"basis", "snapshots"}, {"stopping_kinds", stopping}});
  } else if (!run.files.empty() && IsCollectiveDump(run.files[0].info())) {
    const DumpOverview overview(run, query);
    table.Add({{"basis", "dumps"},
               {"stopping_kinds", stopping},
               {"position", TextOrNull(overview.standing)},
               {"missing", TextOrNull(overview.missing)}});
  } else if (steps.empty()) {
    table.Add({{"basis", "nothing"}, {"stopping_kinds", stopping}});
  } else {
    const Step& example = *steps[0].step;
    std::string_view basis = example.source == StepSource::kMark ? "marked" : "inferred";
    if (example.is_cut) basis = "cut";
    if (example.source == StepSource::kWholeTrace) basis = "whole_trace";
    table.Add({{"basis", basis},
               {"stopping_kinds", stopping},
               {"not_judged", TextOrNull(WhyNotJudged(steps))}});
  }
}

}  // namespace

std::string_view WhyNotJudged(std::span<const StepRef> steps) {
  if (steps[0].step->is_cut) return "no step was recorded whole";
  const TraceInfo& info = steps[0].file->info();
  if (info.Count(Kind::kKernel) == 0 &&
      std::ranges::count(info.defects, "lost_kernels", &Defect::kind) > 0)
    return "the kernels that the job launched were not recorded";
  const bool is_warm_up =
      std::ranges::any_of(steps, [](StepRef ref) { return ref.step->is_warm_up; });
  return is_warm_up ? "a warm-up step is not judged" : "";
}

const TableSpec& StandingTable() {
  static const TableSpec kTable = {
      .name = "standing",
      .row = "a run",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"basis", Unit::kText,
               "What the verdict rests on: marked, inferred or cut steps, the whole_trace, "
               "snapshots, dumps, or nothing."},
              {"stopping_kinds", Unit::kText, "The kinds of finding that end a job."},
              {"not_judged", Unit::kProse, "Why the steps can give no finding of lost time."},
              {"position", Unit::kProse, "Where dumps show the ranks, if there is no finding."},
              {"missing", Unit::kProse, "The ranks without a dump."},
          },
      .from_run = StandingFromRun,
      .needs = DiagnosisParts(),
  };
  return kTable;
}

}  // namespace stepscope
