#include <cstdint>

#include "facts/graph/critical_path.h"
#include "run/replay/job_path.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

void JobPathFromRun(const Run& run, const Query& query, Table& table) {
  const JobPathFinder finder(run);
  for (const StepRef step : LastToEnd(run, query)) {
    for (const auto& [file, stretch] : finder.Find(step)) {
      const auto text = [&texts = file->digest->Get<PathForest>().texts](std::uint32_t index) {
        return index == PathForest::kNone ? Cell() : TextOrNull(texts[index]);
      };
      table.Add({{"rank", file->info().rank},
                 {"window", file->window},
                 {"step", step.step->number},
                 {"start_ns", file->SinceStart(stretch.span.start)},
                 {"duration_ns", stretch.span.Length()},
                 {"part", stretch.part == PathForest::kNone ? Cell("other") : text(stretch.part)},
                 {"name", text(stretch.name)},
                 {"thread", text(stretch.thread)},
                 {"stream", stretch.stream},
                 {"id", stretch.id},
                 {"worker", file->worker_name}});
    }
  }
}

}  // namespace

TableSpec JobPathTable() {
  return {
      .name = "job_path",
      .row = "a stretch of the critical path across ranks",
      .rows = Rows::kPerRun,
      .fields =
          {
              kRankColumn,
              kWindowColumn,
              {"step", Unit::kId,
               "Its rows add up to the step of the chosen rank on which it ends last."},
              {"start_ns", Unit::kInstant, "On this rank's clock."},
              {"duration_ns", Unit::kDuration,
               "The time on the path. A collective counts from when its last rank arrives."},
              {"part", Unit::kText, kPathPartsDescription},
              {"name", Unit::kName,
               "The device work that runs or is about to, or the outermost operator."},
              {"thread", Unit::kText, "On the host."},
              {"stream", Unit::kId, "On a device."},
              Field("id", Unit::kId, "That event's id in the events table.").Detail(),
              kWorkerColumn,
          },
      .from_run = JobPathFromRun,
      .needs = {PartSpec::Of<PathForest>()},
      .lists_events = true,
  };
}

}  // namespace stepscope
