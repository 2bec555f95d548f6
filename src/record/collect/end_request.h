#pragma once

#include <optional>
#include <utility>

#include "base/time.h"

namespace stepscope {

// A signal that asked the job to end. While it stands, a death is no crash.
class EndRequest {
 public:
  // Whether it is a new one, rather than a repeat.
  bool Note(Nanos now) { return !std::exchange(made_at_, now); }

  // A job that still takes steps long after any scheduler's grace has ignored it, as under nohup.
  void NoteStep(Nanos ended_at) {
    constexpr Nanos kLongestGrace = 300 * kSecond;
    if (made_at_ && ended_at - *made_at_ > kLongestGrace) made_at_.reset();
  }

  [[nodiscard]] bool stands() const { return made_at_.has_value(); }

 private:
  std::optional<Nanos> made_at_;
};

}  // namespace stepscope
