#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <vector>

#include "facts/graph/graph.h"

namespace stepscope {

// Other durations for a trace's tasks: a cure, or a user's what-if.
class Change {
 public:
  explicit Change(const Facts& facts);

  void ScaleTask(TaskId task, double factor);
  void ScaleWork(EventId work, double factor) { ScaleTask(graph_->task_of[work], factor); }
  // The host's time within `spans`, but for its waits. No two calls may share an instant.
  void ScaleHost(const IntervalSet& spans, double factor);
  // The host no longer blocks on the device in the waits whose awaited work is chosen.
  void RemoveSyncs(const std::function<bool(EventId awaited)>& is_chosen);

  [[nodiscard]] Nanos GrowthOf(TaskId task) const {
    if (growths_.empty()) return 0;
    return growths_[task] == kLarge ? large_growths_.at(task) : growths_[task];
  }
  [[nodiscard]] Nanos LengthOf(TaskId task) const {
    return graph_->tasks[task].span.Length() + GrowthOf(task);
  }
  [[nodiscard]] bool Keeps(TaskId task, const Edge& edge) const {
    return edge.link != Link::kSync || !skips_sync_[task];
  }

 private:
  static constexpr std::int32_t kLarge = std::numeric_limits<std::int32_t>::min();

  void Grow(TaskId task, Nanos by);

  const Graph* graph_;
  BigVector<std::int32_t> growths_;        // By task. Empty while none has grown.
  std::map<TaskId, Nanos> large_growths_;  // Those of seconds, which are kLarge above.
  std::vector<bool> skips_sync_;
};

}  // namespace stepscope
