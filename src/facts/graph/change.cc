#include "facts/graph/change.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

#include "base/error.h"
#include "facts/interval_cursor.h"

namespace stepscope {

namespace {

// As std::llround, which is a call into the C library.
Nanos RoundedToNanos(double time) {
  constexpr double kExact = 0x1p52;
  if (!(std::abs(time) < kExact)) return std::llround(time);
  const auto whole = static_cast<Nanos>(time);
  const double rest = time - static_cast<double>(whole);
  return whole + (rest >= 0.5 ? 1 : 0) - (rest <= -0.5 ? 1 : 0);
}

// Far below the range of Nanos, since the replay adds such times up.
void CheckScaled(Nanos length, double factor) {
  constexpr double kYear = 365.0 * 24 * 3600 * kSecond;
  if (factor > 1 && factor * static_cast<double>(length) > kYear)
    throw UsageError("Scaled so, one call would take over a year. Use a smaller factor.");
}

}  // namespace

Change::Change(const Facts& facts) : graph_(&facts.Shared<Graph>()), skips_sync_(graph_->size()) {}

void Change::Grow(TaskId task, Nanos by) {
  if (by == 0) return;
  if (growths_.empty()) growths_.resize(graph_->size());
  const Nanos growth = GrowthOf(task) + by;
  if (growth > kLarge && growth <= std::numeric_limits<std::int32_t>::max()) {
    growths_[task] = static_cast<std::int32_t>(growth);
  } else {
    growths_[task] = kLarge;
    large_growths_[task] = growth;
  }
}

void Change::ScaleTask(TaskId task, double factor) {
  const Nanos length = LengthOf(task);
  CheckScaled(length, factor);
  Grow(task, RoundedToNanos(factor * static_cast<double>(length)) - length);
}

void Change::ScaleHost(const IntervalSet& spans, double factor) {
  IntervalCursor of_blocks(spans);
  IntervalCursor of_tasks(spans);
  for (TaskId first = 0; first < graph_->size(); first += Graph::kBlock) {
    const Interval hull = graph_->host_time_of_block[first / Graph::kBlock];
    if (hull.start > hull.end || !of_blocks.Touches(hull)) continue;
    for (TaskId id = first, end = std::min(first + Graph::kBlock, graph_->size()); id < end; ++id) {
      const Task& task = graph_->tasks[id];
      if (task.kind != TaskKind::kHost) continue;
      const Nanos time = of_tasks.LengthWithin(task.span);
      if (time == 0) continue;
      CheckScaled(time, factor);
      Grow(id, RoundedToNanos((factor - 1) * static_cast<double>(time)));
    }
  }
}

void Change::RemoveSyncs(const std::function<bool(EventId)>& is_chosen) {
  for (TaskId task = 0; task < graph_->size(); ++task) {
    if (graph_->tasks[task].kind != TaskKind::kHost) continue;
    const std::span<const Edge> edges = graph_->EdgesInto(task);
    const auto sync = std::ranges::find(edges, Link::kSync, &Edge::link);
    if (sync != edges.end() && is_chosen(graph_->tasks[sync->from].event)) skips_sync_[task] = true;
  }
}

}  // namespace stepscope
