#include "facts/graph/transfer_waits.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "facts/comm/collective.h"
#include "facts/device/computation.h"
#include "facts/graph/graph.h"

namespace stepscope {

IntervalSet TimeInTransfers(const Facts& facts) {
  const auto& graph = facts.Shared<Graph>();
  const auto& collectives = facts.Shared<TraceCollectives>();
  BigVector<Interval> on_device;
  std::set<TaskId> on_host;
  for (const Collective& collective : collectives.all) {
    if (!collective.is_timed || !collectives.shapes[collective.shape].IsPointToPoint()) continue;
    if (collective.device) {
      on_device.push_back(collective.span);
    } else {
      on_host.insert(graph.task_of[collective.event]);
    }
  }
  if (on_host.empty() && on_device.empty()) return {};
  if (on_host.empty())
    return IntervalSet::FromUnsorted(std::move(on_device)).Minus(facts.Shared<Computation>().time);
  IntervalSet waits;
  for (TaskId task = 0; task < graph.size(); ++task) {
    const std::span<const Edge> edges = graph.EdgesInto(task);
    if (edges.empty() || edges[0].link != Link::kHostCollective || !on_host.contains(edges[0].from))
      continue;
    const auto host = std::ranges::find_if(
        edges, [](const Edge& edge) { return edge.link != Link::kHostCollective; });
    waits.Add({graph.tasks[host->from].span.end, graph.tasks[task].span.start});
  }
  return waits;
}

}  // namespace stepscope
