#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "trace/form.h"

namespace stepscope {

// Finds the nearest event of some sort above others. Long climbs are remembered, so that a very
// deep stack is not walked once for each event under it. One object serves one question, on any
// thread.
class AncestorSearch {
 public:
  // `event` itself may be the answer. `above` is a trace's `parent` or `op`. kNoEvent if none is
  // wanted.
  template <typename Links, typename IsWanted>
  EventId From(EventId event, const Links& above, IsWanted is_wanted) const {
    constexpr int kShortClimb = 64;
    for (int level = 0; level < kShortClimb; ++level, event = above[event]) {
      if (event == kNoEvent || is_wanted(event)) return event;
    }
    const std::lock_guard lock(mutex_);
    std::vector<EventId> passed;
    for (; event != kNoEvent && !is_wanted(event); event = above[event]) {
      if (const auto known = answers_.find(event); known != answers_.end()) {
        event = known->second;
        break;
      }
      passed.push_back(event);
    }
    for (const EventId below : passed) answers_[below] = event;
    return event;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unordered_map<EventId, EventId> answers_;
};

}  // namespace stepscope
