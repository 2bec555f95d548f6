#include "facts/memory/usage.h"

#include "base/statistics.h"
#include "trace/snapshot_marks.h"

namespace stepscope {

MemoryUsage::MemoryUsage(const Facts& facts, const Allocator& allocator) {
  for (const MemoryRecord& record : allocator.records) {
    if (!facts.IsChosen(record.event)) continue;
    if (peak == nullptr || record.allocated > peak->allocated) peak = &record;
    if (record.reserved > peak_reserved.value_or(-1)) peak_reserved = record.reserved;
    if (record.bytes > 0) ++allocations;
  }
  for (const std::size_t end : allocator.step_ends) {
    if (facts.IsChosen(allocator.records[end].event))
      step_ends.push_back(allocator.records[end].allocated);
  }
  if (IsMemorySnapshot(facts.trace.info)) return;
  for (int index = 0; index < std::ssize(facts.steps); ++index) {
    const Step& step = facts.steps[index];
    if (step.is_cut || !facts.IsChosenStep(index)) continue;
    if (const MemoryRecord* last = allocator.At(facts.trace, step.host.end - 1))
      step_ends.push_back(last->allocated);
  }
}

std::optional<std::int64_t> MemoryUsage::GrowthPerStep() const {
  std::vector<std::int64_t> changes;
  for (std::size_t step = 1; step < step_ends.size(); ++step)
    changes.push_back(step_ends[step] - step_ends[step - 1]);
  return changes.empty() ? std::nullopt : std::optional(Median(changes));
}

}  // namespace stepscope
