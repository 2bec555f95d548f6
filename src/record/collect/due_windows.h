#pragma once

#include <deque>
#include <optional>

#include "record/collect/step_times.h"

namespace stepscope {

// For a GPU's records, and an annotation around a step's end, to arrive.
inline constexpr Nanos kSettling = 300 * kMillisecond;

// Which of a process's scheduled windows are ready to be written. The segment remembers too few
// steps' ends to tell that when steps are short.
class DueWindows {
 public:
  struct Range {
    Word first = 0;  // Indices in the schedule.
    Word end = 0;
    Word from_ticks = 0;  // They need no earlier record.
  };

  // `ticks` must have been read before `steps`.
  void Note(const Schedule& schedule, Word steps, Word ticks, Nanos now);
  // As in torch.profiler, the end of the process ends a window that has begun.
  [[nodiscard]] std::optional<Range> Take(const Schedule& schedule, bool has_ended);
  [[nodiscard]] Word taken() const { return taken_; }

 private:
  struct Progress {
    Word steps = 0;
    Word ticks = 0;
    Nanos time = 0;
  };

  std::deque<Progress> unsettled_;
  std::deque<Progress> starts_;  // From the last one before the next window.
  Word steps_ = 0;
  Word settled_steps_ = 0;
  Word taken_ = 0;
};

}  // namespace stepscope
