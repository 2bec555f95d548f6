#include "workspace/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "run/form_runs.h"
#include "table/write.h"
#include "tables/catalogue.h"
#include "tables/step_costs.h"
#include "trace/dump_marks.h"
#include "workspace/load.h"
#include "workspace/summary_page.h"

namespace stepscope {

std::vector<const TableSpec*> SummaryTables() {
  return {&FindTable("findings"), &FindTable("budget"), &FindTable("runs"), &FindTable("phases"),
          &StepCostsTable()};
}

std::vector<const TableSpec*> UsualTables() {
  std::vector<const TableSpec*> tables = SummaryTables();
  tables.insert(tables.end(), {&FindTable("ops"), &FindTable("kernels"), &FindTable("gpu")});
  return tables;
}

std::string Summarize(std::span<const Run> runs, const Query& query, const Terminal& terminal) {
  if (runs.size() == 1) return SummaryPage(runs[0], query, terminal).Text();
  if (runs.size() == 2 && runs[1].name.ends_with(kSnapshotsBesideTraces) && FirstHoldsTheRest(runs))
    return (StepsForMeans(runs[0], query).empty()
                ? ""
                : SummaryPage(runs[0], query, terminal).Text() + '\n') +
           SummaryPage(runs[1], query, terminal).Text();
  // No folder would name that run alone.
  const bool shows_first = FirstHoldsTheRest(runs) && !StepsForMeans(runs[0], query).empty();
  std::string text = shows_first ? SummaryPage(runs[0], query, terminal).Text() + '\n' : "";
  // Nor would one name any of several jobs in a folder.
  constexpr std::size_t kMostJobs = 4;
  if (runs.size() <= kMostJobs &&
      std::ranges::all_of(runs, [](const Run& run) { return run.HasDefect("several_jobs"); })) {
    for (const Run& run : runs) {
      if (!StepsForMeans(run, query).empty())
        text += (text.empty() ? "" : "\n") + SummaryPage(run, query, terminal).Text();
    }
    return text;
  }
  // Nor dumps that lie beside traces or other dumps.
  const auto lies_beside = [&](const Run& run) {
    return &run == runs.data() ||
           (IsCollectiveDump(run.files[0].info()) && run.name.ends_with(')'));
  };
  if (runs.size() <= kMostJobs && std::ranges::all_of(runs, lies_beside)) {
    for (const Run& run : runs.subspan(shows_first ? 1 : 0)) {
      if (!StepsForMeans(run, query).empty())
        text += (text.empty() ? "" : "\n") + SummaryPage(run, query, terminal).Text();
    }
    return text;
  }
  text += fmt::format("Found {}. Pass one of these folders for its summary.\n\n",
                      Counted(std::ssize(runs), "run"));
  WriteText(BuildTable(FindTable("runs"), runs, query), terminal,
            [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace stepscope
