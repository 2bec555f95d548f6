#include "read/snapshot/lives.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace stepscope {
namespace {

using SegmentsByAddress = std::map<std::int64_t, SnapshotSegment>;

// An expandable segment is unmapped in any parts.
void CutOut(SegmentsByAddress& segments, std::int64_t start, std::int64_t end) {
  auto at = segments.upper_bound(start);
  if (at != segments.begin()) --at;
  while (at != segments.end() && at->first < end) {
    const SnapshotSegment whole = at->second;
    const std::int64_t whole_end = whole.address + whole.size;
    if (whole_end <= start) {
      ++at;
      continue;
    }
    at = segments.erase(at);
    if (whole.address < start)
      segments[whole.address] = {whole.address, start - whole.address, whole.is_expandable,
                                 whole.is_private};
    if (whole_end > end)
      segments[end] = {end, whole_end - end, whole.is_expandable, whole.is_private};
  }
}

// Undoes the history from the dump back to `moment`.
std::vector<SnapshotSegment> SegmentsBefore(const SnapshotDevice& device, std::int64_t moment) {
  SegmentsByAddress segments;
  for (const SnapshotSegment& segment : device.segments) segments[segment.address] = segment;
  for (std::int64_t at = std::ssize(device.history) - 1; at >= moment; --at) {
    const SnapshotEntry& entry = device.history[at];
    if (entry.action == SnapshotEntry::kReserve)
      CutOut(segments, entry.address, entry.address + entry.size);
    if (entry.action == SnapshotEntry::kRelease)
      segments[entry.address] = {entry.address, entry.size, entry.is_expandable, entry.is_private};
  }
  std::vector<SnapshotSegment> joined;
  for (const auto& [address, segment] : segments) {
    if (!joined.empty() && segment.is_expandable && joined.back().is_expandable &&
        joined.back().address + joined.back().size == address) {
      joined.back().size += segment.size;
    } else {
      joined.push_back(segment);
    }
  }
  return joined;
}

}  // namespace

BlockLives::BlockLives(const SnapshotDevice& device) : ended_at(device.history.size(), kNone) {
  // Addresses recur, so they stay in the map.
  std::unordered_map<std::int64_t, std::uint32_t> alive;
  for (std::int64_t moment = 0; moment < std::ssize(device.history); ++moment) {
    const SnapshotEntry& entry = device.history[moment];
    const bool is_free = entry.action == SnapshotEntry::kFree;
    if (!is_free && entry.action != SnapshotEntry::kAllocate) continue;
    const auto [place, is_new] = alive.try_emplace(entry.address, kNone);
    std::uint32_t& block = place->second;
    if (is_free && is_new) {
      block = static_cast<std::uint32_t>(all.size());
      all.push_back({.address = entry.address, .size = entry.size});
    }
    if (block != kNone) {
      all[block].freed = moment;
      ended_at[moment] = block;
      missing_frees += is_free ? 0 : 1;
    }
    block = is_free ? kNone : static_cast<std::uint32_t>(all.size());
    if (!is_free)
      all.push_back({entry.address, entry.size, moment, BlockLife::kNever, entry.stack});
  }
  for (const SnapshotEntry& block : device.in_use) {
    const auto known = alive.find(block.address);
    if (known != alive.end()) {
      known->second = kNone;
    } else if (!device.is_cut || block.stack == SnapshotStacks::kEmpty) {
      // One with a stack may come from the part of the history that was cut off.
      all.push_back({.address = block.address, .size = block.size, .stack = block.stack});
    }
  }
  if (!device.is_cut)
    missing_frees += std::ranges::count_if(alive, [](auto& left) { return left.second != kNone; });
}

FreeBlocks::FreeBlocks(const SnapshotDevice& device, const BlockLives& lives, std::int64_t moment) {
  constexpr std::int64_t kRounding = 512;
  std::vector<std::pair<std::int64_t, std::int64_t>> used;
  for (const BlockLife& life : lives.all) {
    if (life.born < moment && life.freed >= moment)
      used.emplace_back(life.address,
                        life.address + (life.size + kRounding - 1) / kRounding * kRounding);
  }
  std::ranges::sort(used);
  auto block = used.begin();
  for (const SnapshotSegment& segment : SegmentsBefore(device, moment)) {
    const std::int64_t end = segment.address + segment.size;
    std::int64_t at = segment.address;
    std::int64_t free = 0;
    const auto gap_until = [&](std::int64_t until) {
      free += std::max<std::int64_t>(0, until - at);
      if (!segment.is_private) largest = std::max(largest, until - at);
    };
    for (; block != used.end() && block->first < end; ++block) {
      gap_until(block->first);
      at = std::max(at, block->second);
    }
    gap_until(end);
    is_expandable |= segment.is_expandable;
    if (segment.is_private) {
      in_private_pools += free;
    } else if (at > segment.address && !segment.is_expandable) {
      in_used_segments += free;
    }
  }
}

}  // namespace stepscope
