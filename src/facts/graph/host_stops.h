#pragma once

#include <cstdint>
#include <vector>

#include "facts/graph/graph.h"

namespace stepscope {

// A point at which the host's time is cut into tasks.
struct HostStop {
  // In the order in which they count at one instant.
  enum class What : std::uint8_t {
    kWait,
    kStreamWait,
    kLaunch,
    kIssue,
    kStepEnd,
    kStepStart,
    kCut
  };

  Nanos time = 0;
  What what = What::kCut;
  // For a wait.
  Link link = Link::kSync;
  bool is_inferred = true;

  TrackId thread = 0;
  // The call that waits, the range that is asked for, or the step's index.
  EventId event = kNoEvent;
  EventId awaited = kNoEvent;  // None if it is whichever work ends last by `time`.
  Nanos since = 0;             // When the wait began.
};

// The stop at which device work is launched, of which there are far more than of the others.
struct LaunchStop {
  Nanos time = 0;
  EventId work = kNoEvent;
};

// Each in time order.
struct HostStops {
  BigVector<LaunchStop> launches;
  BigVector<HostStop> others;
};

// The threads whose time forms one chain: those that take turns to run a step, and the one that
// launches most. By thread.
[[nodiscard]] std::vector<bool> FindTeam(const Facts& facts);

[[nodiscard]] HostStops FindHostStops(const Facts& facts, const std::vector<bool>& team);

}  // namespace stepscope
