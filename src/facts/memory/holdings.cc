#include "facts/memory/holdings.h"

#include <algorithm>
#include <functional>
#include <map>

#include "facts/memory/usage.h"
#include "trace/args.h"
#include "trace/snapshot_marks.h"

namespace stepscope {

std::string_view PlaceOfAllocation(const Trace& trace, const Form& form) {
  return SharedText(trace, form, snapshot_arg::kLine)
      .value_or(SharedText(trace, form, snapshot_arg::kOperator).value_or(""));
}

MemoryHoldings::MemoryHoldings(const Trace& trace, const Allocator& allocator,
                               const MemoryRecord* moment) {
  std::map<std::pair<std::string_view, std::string_view>, MemoryHolding> sums;
  for (const Allocation& block : PairAllocations(trace, allocator)) {
    if (block.origin() == nullptr || !block.IsAliveAfter(moment)) continue;
    const Form& form = trace.FormOf(block.origin()->event);
    const auto use = SharedText(trace, form, snapshot_arg::kUse);
    if (!use) continue;
    MemoryHolding& sum = sums[{*use, PlaceOfAllocation(trace, form)}];
    sum.bytes += block.bytes();
    sum.earlier_bytes += block.earlier != nullptr ? block.bytes() : 0;
    ++sum.blocks;
  }
  by_place.reserve(sums.size());
  for (auto& [key, sum] : sums) {
    sum.use = key.first;
    sum.place = key.second;
    by_place.push_back(std::move(sum));
  }
  std::ranges::stable_sort(by_place, std::greater(), &MemoryHolding::bytes);
  for (const MemoryHolding& part : by_place) {
    const auto whole = std::ranges::find(by_use, part.use, &MemoryHolding::use);
    if (whole == by_use.end()) {
      by_use.push_back(part);
      continue;
    }
    whole->bytes += part.bytes;
    whole->blocks += part.blocks;
    whole->earlier_bytes += part.earlier_bytes;
  }
  std::ranges::stable_sort(by_use, std::greater(), &MemoryHolding::bytes);
  std::erase_if(by_place, [](const MemoryHolding& part) { return part.place.empty(); });
}

SnapshotPeaks SnapshotPeaks::From(const Facts& facts) {
  constexpr std::size_t kMostPlaces = 5;
  SnapshotPeaks peaks;
  if (!IsMemorySnapshot(facts.trace.info)) return peaks;
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    const MemoryUsage usage(facts, allocator);
    if (usage.peak == nullptr) continue;
    MemoryHoldings holdings(facts.trace, allocator, usage.peak);
    holdings.by_place.resize(std::min(holdings.by_place.size(), kMostPlaces));
    const auto unknown =
        std::ranges::find(holdings.by_use, memory_use::kUnknown, &MemoryHolding::use);
    const std::int64_t unseen = unknown == holdings.by_use.end() ? 0 : unknown->earlier_bytes;
    peaks.devices.push_back({allocator.device, usage.peak->allocated, usage.peak_reserved,
                             usage.allocations, unseen, std::move(holdings.by_use),
                             std::move(holdings.by_place)});
  }
  return peaks;
}

}  // namespace stepscope
