#include <fmt/format.h>

#include "analysis/findings/idle_losses.h"
#include "analysis/findings/kinds.h"
#include "base/text.h"
#include "base/units.h"

namespace stepscope {
namespace {

std::string AdviceFor(std::string_view op) {
  if (ContainsAny(op, {"Malloc", "Free"}))
    return "Remove calls to torch.cuda.empty_cache(). If there are none, the allocator is short of "
           "memory: look with `record --memory` or profile_memory=True.";
  if (ContainsAny(op, {"Synchronize"}))
    return "Remove the explicit synchronize() from the loop. To time work, use CUDA events and "
           "read them later.";
  if (IsAnyOf(op, {"aten::to", "aten::copy_", "aten::_to_copy"}))
    return "Copy with non_blocking=True from pinned memory, create constants on the device once, "
           "and read results back less often.";
  return "Keep values on the GPU: avoid .item(), .cpu(), printing and branching on tensors, and "
         "operators such as nonzero whose output size depends on the data. Log every N steps.";
}

}  // namespace

std::optional<Symptom> ObserveBlockingSync(const Facts& facts) {
  const auto& idle = facts.Shared<IdleLosses>();
  LostTime lost = idle.sync;
  if (idle.allocation.Matters() && !ObserveMemoryPressure(facts)) lost.Add(idle.allocation);
  if (!lost.Matters()) return std::nullopt;
  const std::int64_t syncs = std::ranges::count_if(
      facts.trace.syncs, [&](Sync sync) { return facts.IsSteady(facts.StepIndex(sync.call)); });
  if (idle.sync.total() * 2 < lost.total()) {
    return lost.Describe("The GPU waits for the driver to allocate or free memory",
                         fmt::format("The calls come from {}.", idle.allocation.NameWorst()),
                         AdviceFor("Free"));
  }
  return lost.Describe(
      "Blocking calls leave the GPU without work",
      fmt::format("The host makes {} {}. The costliest: {}.",
                  Counted(std::max<std::int64_t>(1, PerSteadyStep(facts, syncs)), "such call"),
                  PerStepWords(facts.steps[0]), lost.NameWorst()),
      AdviceFor(lost.Worst().place.op));
}

}  // namespace stepscope
