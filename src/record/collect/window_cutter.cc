#include "record/collect/window_cutter.h"

#include "record/collect/history.h"

namespace stepscope {

WindowCutter::WindowCutter(Excerpt whole) : frame_(std::move(whole)) {
  Snapshot single{.horizon = frame_.snapshot.horizon, .until = frame_.snapshot.until};
  single.parts.resize(1);
  parts_.reserve(frame_.snapshot.parts.size());
  for (Snapshot::Part& part : frame_.snapshot.parts) {
    single.parts[0] = std::move(part);
    const History history = Decode(single);
    IndexedPart indexed{std::move(single.parts[0]), {history.first, history.last}};
    for (const History::Activity& activity : history.activities) {
      indexed.wall.Add(activity.span.start);
      if (activity.correlation != 0) indexed.correlations.Add(activity.correlation);
    }
    for (const History::Collection& collection : history.collections)
      indexed.ticks.Add(collection.start);
    for (const History::StepEnd& end : history.step_ends)
      step_ends_.emplace_back(end.number, end.ticks);
    // Every window must tell of damage, whose time is unknown.
    if (history.damaged_parts > 0) indexed.ticks = {0, ~Word{0}};
    parts_.push_back(std::move(indexed));
  }
  frame_.snapshot.parts.clear();
  std::ranges::sort(step_ends_);
}

std::optional<std::pair<Word, Word>> WindowCutter::KnownSteps() const {
  if (step_ends_.empty()) return std::nullopt;
  return std::pair(step_ends_.front().first, step_ends_.back().first);
}

Excerpt WindowCutter::Between(const StepRange& steps, Bounds ticks) const {
  const auto wall_at = [&](Word at) { return static_cast<Word>(frame_.clock.ToWall(at)); };
  const Bounds wall{ticks.low == 0 ? 0 : wall_at(ticks.low), wall_at(ticks.high)};
  // Device work goes with its launch, whenever it ran.
  Bounds launched;
  for (const IndexedPart& indexed : parts_) {
    if (!indexed.wall.Meets(wall)) continue;
    launched.low = std::min(launched.low, indexed.correlations.low);
    launched.high = std::max(launched.high, indexed.correlations.high);
  }
  Excerpt excerpt = frame_;
  excerpt.steps = steps;
  for (const IndexedPart& indexed : parts_) {
    if (indexed.part.is_growing || indexed.ticks.Meets(ticks) || indexed.wall.Meets(wall) ||
        indexed.correlations.Meets(launched))
      excerpt.snapshot.parts.push_back(indexed.part);
  }
  return excerpt;
}

Excerpt WindowCutter::Cut(const StepRange& steps) const {
  const auto first_from = [&](Word step) {
    return std::ranges::lower_bound(step_ends_, std::pair(step, Word{0}));
  };
  // A step more on each side, for annotations around the steps' ends.
  const auto before = first_from(std::max<Word>(steps.first, 1) - 1);
  const auto after = steps.last ? first_from(*steps.last + 1) : step_ends_.end();
  const Word present = frame_.snapshot.until;
  const Bounds ticks{before == step_ends_.begin() ? 0 : before[-1].second,
                     after == step_ends_.end() ? present : after->second};
  Excerpt excerpt = Between(steps, ticks);
  if (after == step_ends_.end() || after == step_ends_.begin()) return excerpt;

  // A call that begins in the window may end long after it.
  Snapshot near{excerpt.snapshot.parts, excerpt.snapshot.horizon, ticks.high};
  const bool outlasts = std::ranges::any_of(Decode(near).calls, [&](const History::Call& call) {
    return call.end == 0 && call.start >= ticks.low && call.start <= after[-1].second;
  });
  return outlasts ? Between(steps, {ticks.low, present}) : std::move(excerpt);
}

}  // namespace stepscope
