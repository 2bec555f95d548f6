#pragma once

#include <map>
#include <string>
#include <vector>

#include "trace/trace.h"

namespace stepscope {

// One allocation or free.
struct MemoryRecord {
  EventId event = kNoEvent;
  std::int64_t bytes = 0;      // Negative for a free.
  std::int64_t allocated = 0;  // The device's total after it.
  std::int64_t reserved = -1;  // Likewise, if recorded.
};

// One allocator's history.
struct Allocator {
  // The last record at or before `instant`, or null.
  [[nodiscard]] const MemoryRecord* At(const Trace& trace, Nanos instant) const;

  std::string device;  // "cpu", "gpu0" and so on.
  std::optional<std::int64_t> capacity;
  bool has_totals = true;  // Otherwise they are running sums, blind to what was alive before.
  BigVector<MemoryRecord> records;

  // Only a snapshot has these.
  BigVector<MemoryRecord> earlier;     // The blocks that are older than the records.
  std::vector<std::size_t> step_ends;  // In `records`.
  std::vector<std::size_t> failures;   // Likewise.
};

struct Allocators {
  explicit Allocators(const Trace& trace);

  std::vector<Allocator> all;
};

// The life of a block. Either end is null if it lies outside the recording.
struct Allocation {
  [[nodiscard]] bool IsAliveAfter(const MemoryRecord* record) const {
    return (allocation == nullptr || allocation <= record) && (free == nullptr || free > record);
  }
  [[nodiscard]] std::int64_t bytes() const {
    return origin() != nullptr ? origin()->bytes : -free->bytes;
  }
  // The event that says who allocated it, if any does.
  [[nodiscard]] const MemoryRecord* origin() const {
    return allocation != nullptr ? allocation : earlier;
  }

  const MemoryRecord* allocation = nullptr;
  const MemoryRecord* free = nullptr;
  const MemoryRecord* earlier = nullptr;
};

// Pairs each free with the latest allocation at its address, or of its size if there are none.
[[nodiscard]] std::vector<Allocation> PairAllocations(const Trace& trace,
                                                      const Allocator& allocator);

// The operator that asked for the memory: aten::empty and the like only pass requests on.
[[nodiscard]] EventId RequesterOf(const Trace& trace, EventId memory_event);
// Its name, which a snapshot has without such an event.
[[nodiscard]] std::optional<std::string_view> RequesterName(const Trace& trace,
                                                            EventId memory_event);

}  // namespace stepscope
