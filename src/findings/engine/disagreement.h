#pragma once

#include <optional>
#include <span>
#include <vector>

#include "findings/engine/rank_logs.h"

namespace stepscope {

struct Disagreement {
  enum class Aspect : std::uint8_t { kKind, kType, kSize };
  struct Side {
    LoggedCall asked;
    std::vector<std::size_t> ranks;
  };

  Aspect aspect = Aspect::kKind;
  std::vector<Side> sides;  // The odd one first: the fewest ranks, and then the rarest call.
  bool is_tie = false;      // Nothing tells the first two apart.
};

// The first collective on which ranks disagree, whether or not it ended.
[[nodiscard]] std::optional<Disagreement> FindDisagreement(std::span<const RankLog> logs);

}  // namespace stepscope
