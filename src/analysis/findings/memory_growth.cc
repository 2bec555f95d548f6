#include <fmt/format.h>

#include "analysis/findings/kinds.h"
#include "analysis/memory/usage.h"
#include "base/units.h"

namespace stepscope {

std::optional<Symptom> ObserveMemoryGrowth(const Facts& facts) {
  constexpr std::size_t kFewestSteps = 4;
  constexpr std::int64_t kLeastGrowth = 1 << 20;
  std::optional<Symptom> worst;
  std::int64_t worst_growth = kLeastGrowth - 1;
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    const MemoryUsage usage(facts, allocator);
    const std::vector<std::int64_t>& levels = usage.step_ends;
    const std::int64_t growth = usage.GrowthPerStep().value_or(0);
    if (levels.size() < kFewestSteps || growth <= worst_growth ||
        std::ranges::adjacent_find(levels, std::greater_equal()) != levels.end())
      continue;
    worst_growth = growth;
    std::string evidence = fmt::format("It rose in each of {}, from {} to {}.",
                                       Counted(std::ssize(levels) - 1, "step"),
                                       FormatBytes(levels.front()), FormatBytes(levels.back()));
    if (allocator.capacity > usage.peak->allocated)
      evidence +=
          fmt::format(" At this rate the device is full in {}.",
                      Counted((*allocator.capacity - usage.peak->allocated) / growth + 1, "step"));
    worst = {
        .what = fmt::format("Memory on {} grows by {} per step.", allocator.device,
                            FormatBytes(growth)),
        .evidence = evidence,
        .advice =
            "Look for tensors kept across steps, such as a loss or output stored without detach(). "
            "In the memory_owners table, sort by kept_bytes to see who allocates them.",
        .where = facts.steps.front().span.Hull(facts.steps.back().span)};
  }
  return worst;
}

}  // namespace stepscope
