#include "record/collect/due_windows.h"

#include <utility>

namespace stepscope {

void DueWindows::Note(const Schedule& schedule, Word steps, Word ticks, Nanos now) {
  constexpr std::size_t kMostStarts = 4096;
  const std::optional<StepRange> next = schedule.Window(taken_);
  if (!next) return;
  if (std::exchange(steps_, steps) != steps) {
    unsettled_.push_back({steps, ticks, now});
    if (starts_.size() < kMostStarts) starts_.push_back(unsettled_.back());
  }
  for (; !unsettled_.empty() && now - unsettled_.front().time >= kSettling; unsettled_.pop_front())
    settled_steps_ = unsettled_.front().steps;
  // A window needs the two steps before it, for an annotation around the end of the last.
  while (starts_.size() > 1 && starts_[1].steps + 3 <= next->first) starts_.pop_front();
}

std::optional<DueWindows::Range> DueWindows::Take(const Schedule& schedule, bool has_ended) {
  const std::optional<StepRange> next = schedule.Window(taken_);
  if (!next) return std::nullopt;
  // The job writes its count of steps, so that cannot be trusted to end a loop.
  const Word period = schedule.wait + schedule.warm_up + schedule.active;
  const Word steps = has_ended ? steps_ : settled_steps_;
  const Word needed = (has_ended ? next->first : next->last.value_or(0)) + 1;
  if (steps < needed) return std::nullopt;
  Range range{taken_, taken_ + 1 + (steps - needed) / period};
  if (schedule.repeat > 0) range.end = std::min(range.end, schedule.repeat);
  if (!starts_.empty() && starts_.front().steps + 3 <= next->first)
    range.from_ticks = starts_.front().ticks;
  taken_ = range.end;
  return range;
}

}  // namespace stepscope
