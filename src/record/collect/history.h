#pragma once

#include <map>
#include <optional>

#include "base/big_vector.h"
#include "base/string_pool.h"
#include "base/time.h"
#include "record/collect/snapshot.h"

namespace stepscope {

// A snapshot's records, with ends joined to their beginnings. Times are ticks.
struct History {
  struct Call {
    Word start = 0;
    Word end = 0;  // 0 while it is open.
    std::int64_t sequence = -1;
    StringId name = 0;
    StringId arguments = 0;
    std::uint32_t thread = 0;
    std::uint16_t autograd_thread = 0;
    bool is_annotation = false;
    bool is_backward = false;
  };
  struct StepEnd {
    Word ticks = 0;
    Word number = 0;
    std::uint32_t thread = 0;
  };
  struct Counter {
    Word ticks = 0;
    double value = 0;
    StringId name = 0;
    std::uint32_t thread = 0;
  };
  struct Allocation {
    Word ticks = 0;
    Word address = 0;
    std::int64_t bytes = 0;
    Word total_allocated = 0;
    Word total_reserved = 0;
    std::uint32_t thread = 0;
    int device_type = 0;
    int device_index = 0;
  };
  struct Collection {
    Word start = 0;
    Word end = 0;
    Word generation = 0;
    std::uint32_t thread = 0;
  };
  struct Activity {
    Interval span;  // On the wall clock.
    Word correlation = 0;
    StringId name = 0;
    StringId arguments = 0;
    StringId category = 0;
    std::int32_t device = 0;
    std::int32_t lane = 0;
  };

  StringPool texts;
  std::map<std::uint32_t, StringId> thread_names;
  BigVector<Call> calls;         // By start.
  BigVector<StepEnd> step_ends;  // Likewise.
  // Their places in `calls`, of which they are few.
  BigVector<std::uint32_t> annotations;
  BigVector<Counter> counters;
  BigVector<Allocation> allocations;
  BigVector<Collection> collections;
  BigVector<Activity> activities;
  Word first = ~Word{0};  // The first and last ticks since the horizon.
  Word last = 0;
  std::int64_t damaged_parts = 0;
};

// The size of the record that begins so. 0 for a kind that does not exist.
inline std::size_t WordsIn(Word first) {
  constexpr std::array<std::size_t, 11> kSizes = {0, 1, 1, 3, 4, 2, 3, 2, 6, 5, 3};
  const std::size_t kind = first & 0xFF;
  if (kind == static_cast<Word>(RecordKind::kText)) return 1 + ((first >> 8) + 7) / sizeof(Word);
  return kind < kSizes.size() ? kSizes[kind] : 0;
}

[[nodiscard]] History Decode(const Snapshot& snapshot);

}  // namespace stepscope
