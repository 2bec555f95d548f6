#pragma once

#include <vector>

#include "symptoms/host/host_loss.h"

namespace stepscope {

// When Python's garbage collector kept the threads that run the steps from going on.
struct Collections {
  static constexpr double kLeastShare = 0.03;  // Of the step, for a finding.

  explicit Collections(const Facts& facts);

  std::vector<EventId> events;  // On any thread of the process.
  IntervalSet time;
  HostLoss loss;
};

// When they waited for the GIL, unless its holder was collecting.
struct GilWaits {
  static constexpr double kLeastShare = 0.10;

  explicit GilWaits(const Facts& facts);

  std::vector<EventId> events;
  bool is_inferred = false;  // From pauses of one switch interval. Then there are no events.
  IntervalSet time;
  HostLoss loss;
};

// The stretches of at least `least` in which they are in no call, and not blocked.
[[nodiscard]] IntervalSet PausesBetweenCalls(const Facts& facts, Nanos least);

}  // namespace stepscope
