#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/time.h"
#include "read/snapshot/stacks.h"

namespace stepscope {

// A piece of the address space that the allocator holds.
struct SnapshotSegment {
  std::int64_t address = 0;
  std::int64_t size = 0;
  bool is_expandable = false;
  bool is_private = false;  // In the pool of a CUDA graph or a MemPool.
};

struct SnapshotEntry {
  enum Action : std::uint8_t { kAllocate, kFree, kReserve, kRelease, kFailure };

  Nanos time = 0;            // 0 if unknown.
  std::int64_t address = 0;  // For a failure, the bytes that the device had free.
  std::int64_t size = 0;
  SnapshotStacks::Id stack = SnapshotStacks::kEmpty;
  Action action = kAllocate;
  bool is_expandable = false;
  bool is_private = false;
};

struct SnapshotDevice {
  std::vector<SnapshotSegment> segments;  // At the dump.
  BigVector<SnapshotEntry> in_use;        // Likewise.
  BigVector<SnapshotEntry> history;       // Its times never fall.
  bool is_cut = false;                    // So its history does not lead up to the dump.
};

// What a snapshot says, before anything is derived.
struct SnapshotContents {
  explicit SnapshotContents(const Pickle& pickle);

  SnapshotStacks stacks;
  std::map<std::int64_t, SnapshotDevice> devices;
  std::vector<Nanos> optimizer_starts;  // These three are sorted.
  std::vector<Nanos> optimizer_ends;
  std::vector<Nanos> profiler_step_ends;
  std::int64_t unreadable = 0;  // Entries, segments and blocks.
};

}  // namespace stepscope
