#pragma once

#include <span>
#include <vector>

#include "findings/engine/rank_logs.h"

namespace stepscope {

// Who waits for whom.
struct Standstill {
  struct Wait {
    LoggedCall in;
    std::vector<std::size_t> ranks;
    bool lacks_ranks = false;  // Of those that have a log.
    std::vector<std::size_t> absent;
  };

  std::vector<Wait> waits;
  std::vector<std::size_t> sources;    // Waited for, and not waiting for any other that has a log.
  std::vector<std::int64_t> unlogged;  // Ranks that take part in a wait, and have no log.
  std::vector<bool> is_waiting;
  // Whose dump lacks a collective that another rank has completed, and so is older.
  std::vector<std::size_t> outrun;
};

[[nodiscard]] Standstill FindStandstill(std::span<const RankLog> logs, std::int64_t world_size);

}  // namespace stepscope
