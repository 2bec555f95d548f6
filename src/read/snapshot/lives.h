#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "read/snapshot/contents.h"

namespace stepscope {

// One block, from its allocation to its free. Moments are indices into the device's history.
struct BlockLife {
  static constexpr std::int64_t kEarlier = -1;
  static constexpr std::int64_t kNever = INT64_MAX;

  std::int64_t address = 0;
  std::int64_t size = 0;
  std::int64_t born = kEarlier;
  std::int64_t freed = kNever;  // At an allocation, if that shows that its free is missing.
  SnapshotStacks::Id stack = SnapshotStacks::kEmpty;
};

struct BlockLives {
  // The blocks that are older than the history are those it frees unseen, and those left at the
  // dump that it never allocates.
  explicit BlockLives(const SnapshotDevice& device);

  static constexpr std::uint32_t kNone = UINT32_MAX;

  BigVector<BlockLife> all;
  BigVector<std::uint32_t> ended_at;  // By moment: the block that ends then, or kNone.
  std::int64_t missing_frees = 0;
};

// The cache's free blocks at one moment.
struct FreeBlocks {
  // Just before `moment`, which may be the history's size.
  FreeBlocks(const SnapshotDevice& device, const BlockLives& lives, std::int64_t moment);

  std::int64_t largest = 0;           // Outside private pools.
  std::int64_t in_used_segments = 0;  // Which cannot be given back to the device.
  std::int64_t in_private_pools = 0;
  bool is_expandable = false;
};

}  // namespace stepscope
