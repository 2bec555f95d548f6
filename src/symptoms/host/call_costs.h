#pragma once

#include "base/units.h"
#include "symptoms/host/host_loss.h"
#include "symptoms/host/operator_loops.h"

namespace stepscope {

// What the operators in loops would no longer take if one call did the work of all turns.
struct CallCosts {
  // What an operator on the host takes however small its tensors are. Fitted: see
  // docs/performance.md.
  static constexpr Nanos kTimePerCall = 10 * kMicrosecond;
  static constexpr double kLeastShare = 0.20;  // Of the steady steps.

  explicit CallCosts(const Facts& facts);

  // Both are empty unless it is that much. With a GPU too, where it is launch_bound's.
  OperatorLoops loops;
  HostLoss loss;
};

}  // namespace stepscope
