#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "facts/facts.h"
#include "facts/memory/allocations.h"

namespace stepscope {

// The blocks of one use, or of one line, that are alive at one moment.
struct MemoryHolding {
  std::string use;
  std::string place;  // For a use, the one with most of the bytes. Empty if unknown.
  std::int64_t bytes = 0;
  std::int64_t blocks = 0;
  std::int64_t earlier_bytes = 0;  // Allocated before the history begins.
};

// What a snapshot's stacks say of the memory in use after `moment`. Each list has the largest
// first.
struct MemoryHoldings {
  MemoryHoldings(const Trace& trace, const Allocator& allocator, const MemoryRecord* moment);

  std::vector<MemoryHolding> by_use;
  std::vector<MemoryHolding> by_place;
};

// The Python line of an allocation in a snapshot, or else its operator.
[[nodiscard]] std::string_view PlaceOfAllocation(const Trace& trace, const Form& form);

// What the summary says of a snapshot. Empty for any other trace.
struct SnapshotPeaks {
  static constexpr std::string_view kName = "snapshot_peaks";
  static SnapshotPeaks From(const Facts& facts);

  struct OfDevice {
    std::string device;
    std::int64_t allocated = 0;
    std::optional<std::int64_t> reserved;
    std::int64_t allocations = 0;
    std::int64_t unseen_bytes = 0;  // Older than the history, and of unknown use.
    std::vector<MemoryHolding> by_use;
    std::vector<MemoryHolding> by_place;  // The first few.
  };
  std::vector<OfDevice> devices;
};

}  // namespace stepscope
