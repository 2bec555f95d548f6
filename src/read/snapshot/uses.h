#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "read/snapshot/lives.h"

namespace stepscope {

// Tells what a block is for, from where it was allocated and which passes it outlived.
class BlockUses {
 public:
  BlockUses(const SnapshotContents& contents, const SnapshotDevice& device);

  // One of memory_use.
  [[nodiscard]] std::string_view Of(const BlockLife& life) const;
  // The moments before which a step has ended. The last may be the history's size.
  [[nodiscard]] const std::vector<std::int64_t>& step_ends() const { return step_ends_; }

 private:
  using Moments = std::vector<std::int64_t>;

  [[nodiscard]] StackOrigin OriginOf(SnapshotStacks::Id stack) const;
  // `lasting` if the block outlives the pass that one of `ends` ends.
  [[nodiscard]] std::string_view ByPass(const BlockLife& life, const Moments& ends,
                                        std::string_view lasting) const;

  const SnapshotStacks& stacks_;
  bool backward_has_no_frames_ = false;
  Moments backward_starts_;
  Moments backward_ends_;
  Moments optimizer_ends_;
  Moments failures_;
  Moments step_ends_;
};

}  // namespace stepscope
