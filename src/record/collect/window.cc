#include "record/collect/window.h"

#include <algorithm>

#include "trace/recorder_marks.h"

namespace stepscope {

namespace {

// An annotation around a step's end, such as "train_step" around the optimizer, belongs to it
// whole.
BigVector<History::StepEnd> NestableEnds(const History& history) {
  const BigVector<History::StepEnd>& recorded = history.step_ends;
  BigVector<History::StepEnd> ends = recorded;
  for (const std::uint32_t place : history.annotations) {
    const History::Call& call = history.calls[place];
    const auto* inside =
        std::ranges::upper_bound(recorded, call.start, {}, &History::StepEnd::ticks);
    if (inside == recorded.end() || inside->thread != call.thread) continue;
    if (inside + 1 != recorded.end() && inside[1].ticks <= call.end) continue;
    Word& end = ends[inside - recorded.begin()].ticks;
    end = std::max(end, call.end);
  }
  return ends;
}

}  // namespace

Window ChooseWindow(const History& history, const Excerpt& excerpt) {
  const StepRange& wanted = excerpt.steps;
  const Word present = std::max(history.last, excerpt.last_alive);
  Window window{.from = std::min(history.first, present), .to = present + 1, .open_end = present};
  const BigVector<History::StepEnd> ends = NestableEnds(history);
  bool has_start = false;
  for (const History::StepEnd& end : ends) {
    if (end.number < wanted.first) {
      window.from = end.ticks;
      has_start = true;
    } else if (!wanted.last || end.number <= *wanted.last) {
      const bool is_first = window.steps.empty();
      window.steps.push_back({end.number, is_first ? window.from : window.steps.back().end,
                              end.ticks, end.thread, has_start || !is_first});
    }
  }
  window.lost_start = !has_start && excerpt.snapshot.horizon != 0;
  window.reaches_start = !has_start && !window.lost_start;

  // If even the last step that is wanted has been overwritten, nothing is left of them.
  const bool is_complete = !ends.empty() && wanted.last && ends.back().number >= *wanted.last;
  if (is_complete) {
    window.to = window.steps.empty() ? window.from : window.steps.back().end;
    window.reaches_present = false;
  } else if (!ends.empty() && excerpt.ending != kExitedMark) {
    window.steps.push_back(
        {ends.back().number + 1, ends.back().ticks, present, ends.back().thread, true, false});
  }
  return window;
}

}  // namespace stepscope
