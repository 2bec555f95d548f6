#pragma once

#include <cstddef>
#include <vector>

#include "base/interval_set.h"
#include "facts/facts.h"

namespace stepscope {

// Where Python calls the same operators again and again within a steady step, as for each sample or
// each parameter. A model's layers are no such loop, since each has weights of its own.
struct OperatorLoops {
  struct Loop {
    Interval span;
    std::size_t turns = 0;
    std::vector<EventId> turn;  // The outermost operators of one, without a backward pass.
    bool runs_model = false;
  };

  static constexpr std::size_t kFewestTurns = 12;

  OperatorLoops() = default;
  explicit OperatorLoops(const Facts& facts);

  std::vector<Loop> all;
  // With their parts of the backward pass, and without what other findings account for.
  IntervalSet time;
};

}  // namespace stepscope
