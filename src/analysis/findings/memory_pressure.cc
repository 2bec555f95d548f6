#include <fmt/format.h>

#include "analysis/findings/idle_losses.h"
#include "analysis/findings/kinds.h"
#include "analysis/memory/usage.h"
#include "base/units.h"

namespace stepscope {

std::optional<Symptom> ObserveMemoryPressure(const Facts& facts) {
  constexpr double kFull = 0.9;
  const LostTime& stalls = facts.Shared<IdleLosses>().allocation;
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    if (!allocator.capacity) continue;
    const MemoryUsage usage(facts, allocator);
    if (usage.peak == nullptr) continue;
    // A full cache is normal until the allocator has to give blocks back.
    const std::int64_t used = stalls.Matters()
                                  ? std::max(usage.peak->allocated, usage.peak_reserved.value_or(0))
                                  : usage.peak->allocated;
    if (Share(used, *allocator.capacity) <= kFull) continue;
    const std::string evidence = fmt::format(
        "Up to {} of its {} are {} ({}).", FormatBytes(used), FormatBytes(*allocator.capacity),
        used > usage.peak->allocated ? "reserved" : "allocated",
        FormatShare(Share(used, *allocator.capacity)));
    const std::string advice =
        "See what is alive at the peak in the memory_owners table. Use a smaller batch or "
        "activation checkpointing, and "
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True against fragmentation.";
    if (stalls.Matters())
      return stalls.Describe(
          "The GPU is so full that it waits for memory to be freed and allocated", evidence,
          advice);
    return Symptom{.what = "The GPU is close to running out of memory.",
                   .evidence = evidence,
                   .advice = advice,
                   .where = facts.trace.Span(usage.peak->event)};
  }
  return std::nullopt;
}

}  // namespace stepscope
