#include <cstddef>
#include <map>
#include <set>

#include "base/statistics.h"
#include "base/units.h"
#include "facts/graph/replay_graph.h"
#include "run/replay/stages.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

struct Stage {
  std::set<std::size_t> workers;
  const RunFile* first = nullptr;
  Mean step, compute, wait;
};

void StagesFromRun(const Run& run, const Query& query, Table& table) {
  const Stages layout(run);
  std::map<std::size_t, Stage> stages;
  for (const StepRef ref : StepsForMeans(run, query)) {
    if (!layout.is_in_pipeline[ref.file->worker]) continue;
    Stage& stage = stages[layout.of_worker[ref.file->worker]];
    if (stage.first == nullptr) stage.first = ref.file;
    stage.workers.insert(ref.file->worker);
    stage.step.Add(ref.step->span.Length());
    stage.compute.Add(ref.step->computing);
    stage.wait.Add(WaitForStages(ref));
  }
  for (const auto& [number, stage] : stages)
    table.Add({{"stage", number},
               {"ranks", stage.workers.size()},
               {"first_rank", stage.first->info().rank},
               {"step_ns", stage.step.Rounded()},
               {"compute_ns", stage.compute.Rounded()},
               {"bubble", RatioOrNull(stage.wait.Rounded(), stage.step.Rounded())}});
}

}  // namespace

TableSpec StagesTable() {
  return {
      .name = "stages",
      .row = "a pipeline stage, over its replicas",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"stage", Unit::kId,
               "From 0, in the order of the forward pass. With interleaving, it holds several "
               "parts of the model."},
              {"ranks", Unit::kCount, "How many ranks run it."},
              {"first_rank", Unit::kId, "The lowest of them."},
              {"step_ns", Unit::kDuration, "Their mean steady step."},
              {"compute_ns", Unit::kDuration,
               "In a step: in kernels, or in operators if they have no device work."},
              {"bubble", Unit::kShare, "The share of the step spent waiting for other stages."},
          },
      .if_empty =
          "No pipeline was found. It shows in sends and receives whose peers are known, "
          "which for Gloo takes record_shapes=True.",
      .from_run = StagesFromRun,
      .needs = {PartSpec::Of<ReplayGraph>()},
  };
}

}  // namespace stepscope
