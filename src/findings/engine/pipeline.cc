#include "findings/engine/pipeline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"

namespace stepscope {
namespace {

// One slow rank among a stage's replicas is a straggler, so the stage is judged by its median rank.
Pipeline::Stage Summarize(const Workloads& workloads,
                          const std::map<std::size_t, std::vector<StepRef>>& by_worker) {
  Pipeline::Stage stage{.example = by_worker.begin()->second[0], .ranks = by_worker.size()};
  const auto typical = [&](const std::function<Nanos(StepRef)>& measure) {
    std::vector<Nanos> means;
    for (const auto& [worker, steps] : by_worker) {
      Mean mean;
      for (const StepRef ref : steps) mean.Add(measure(ref));
      means.push_back(mean.Rounded());
    }
    return LowerMedian(std::move(means));
  };
  for (std::size_t pass = 0; pass < kPasses; ++pass)
    stage.work[pass] = typical([&](StepRef ref) { return workloads.Of(ref).passes[pass].work; });
  stage.passes = typical([&](StepRef ref) { return workloads.Of(ref).In(Pass::kForward).pieces; });
  stage.wait = typical(WaitForStages);
  stage.overhead = typical([&](StepRef ref) {
    const Nanos brief = ref.step->PartTime(Part::kOther) - workloads.Of(ref).total[Load::kPause];
    return ref.step->device_events > 0 ? 0 : std::max<Nanos>(0, brief);
  });
  return stage;
}

}  // namespace

Pipeline::Pipeline(const Inquiry& inquiry) {
  const auto& workloads = inquiry.Shared<Workloads>();
  const Stages& layout = workloads.stages;
  std::map<std::size_t, std::map<std::size_t, std::vector<StepRef>>> steps;  // By stage and worker.
  for (const JobStep& job_step : inquiry.job_steps) {
    for (const StepRef ref : job_step.steps) {
      if (const std::size_t worker = ref.file->worker;
          layout.is_in_pipeline[worker] && !job_step.is_slow)
        steps[layout.of_worker[worker]][worker].push_back(ref);
    }
  }
  if (steps.size() < 2) return;
  depth = layout.count;
  std::array<double, kPasses> mean_work{};
  Mean wait;
  Mean passes;
  Mean overhead;
  for (const auto& [number, by_worker] : steps) {
    Stage& stage = stages.emplace_back(Summarize(workloads, by_worker));
    stage.number = number;
    for (std::size_t pass = 0; pass < kPasses; ++pass)
      mean_work[pass] += Share(stage.work[pass], std::ssize(steps));
    wait.Add(stage.wait);
    passes.Add(stage.passes);
    overhead.Add(stage.overhead);
  }

  std::vector<std::array<double, kPasses>> factors(depth, {1, 1, 1});
  for (const Stage& stage : stages) {
    for (std::size_t pass = 0; pass < kPasses; ++pass) {
      if (stage.work[pass] > 0)
        factors[stage.number][pass] = mean_work[pass] / static_cast<double>(stage.work[pass]);
    }
  }
  evening_saves = std::max<Nanos>(0, inquiry.Saving(workloads.ScaleStages(factors)));

  // While the pipeline fills and drains, each stage waits for one forward and one backward pass of
  // every other. With micro-batches of half the size, that takes half as long.
  if (passes.value() < 1) return;
  const double micro_batch =
      (mean_work[static_cast<std::size_t>(Pass::kForward)] +
       mean_work[static_cast<std::size_t>(Pass::kBackward)] - overhead.value()) /
      passes.value();
  bubble_saves = std::min<Nanos>(std::llround(static_cast<double>(depth - 1) * micro_batch / 2),
                                 wait.Rounded());
  doubling_costs = overhead.Rounded();
}

}  // namespace stepscope
