#include <algorithm>

#include "run/replay/job_graph.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

bool HasMeetings(const RunFile& file) {
  return std::ranges::any_of(file.matches->collectives, [](const CollectiveMatch& match) {
    return match.meeting != CollectiveMatch::kUnmatched;
  });
}

void DefectsFromRun(const Run& run, const Query& query, Table& table) {
  const auto add = [&](const Defect& defect, std::string_view path, const RunFile* file) {
    std::vector<NamedCell> row = {{"file", path},
                                  {"kind", defect.kind},
                                  {"severity", NameOf(defect.severity)},
                                  {"count", defect.count},
                                  {"message", defect.message}};
    if (file != nullptr)
      row.insert(
          row.end(),
          {{"worker", file->worker_name}, {"rank", file->info().rank}, {"window", file->window}});
    table.Add(row);
  };
  for (const RunDefect& own : run.defects) add(own.defect, own.file, nullptr);
  if (std::ranges::any_of(run.files, HasMeetings)) {
    if (const std::optional<Defect> cycles = JobGraph(run).CycleDefect())
      add(*cycles, run.name, nullptr);
  }
  for (const RunFile& file : run.files) {
    if (!file.IsChosen(query)) continue;
    for (const Defect& defect : file.info().defects) add(defect, file.info().file, &file);
    for (const Defect& defect : file.matches->defects) add(defect, file.info().file, &file);
  }
}

}  // namespace

TableSpec DefectsTable() {
  return {
      .name = "defects",
      .row = "a kind of fault in a file or a run",
      .rows = Rows::kPerRun,
      .fields =
          {
              kRankColumn,
              kWindowColumn,
              {"file", Unit::kPath, "The trace, or the run's name."},
              {"kind", Unit::kText, "A fixed name for the fault."},
              {"severity", Unit::kText,
               "partial: events or links were lost. repaired: mended or inferred, nothing lost. "
               "note: worth knowing."},
              {"count", Unit::kCount, "How many events or places have it."},
              {"message", Unit::kProse,
               "What is wrong, what it does to the numbers, and what to do."},
              kWorkerColumn,
          },
      .if_empty = "Nothing is wrong with the traces.",
      .from_run = DefectsFromRun,
      .needs = {PartSpec::Of<ReplayGraph>()},
  };
}

}  // namespace stepscope
