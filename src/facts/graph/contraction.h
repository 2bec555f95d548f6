#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "facts/graph/change.h"

namespace stepscope {

using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = ~NodeId{0};

// For each edge of a contracted graph, how much later than measured its node would be if the edge's
// source were on time and nothing else held the node up. Unchanged, that is minus its slack.
using Weights = std::vector<Nanos>;
// The weight of an edge that a change has removed.
inline constexpr Nanos kUnlinked = std::numeric_limits<Nanos>::min() / 4;

// Reduces a graph to a few of its tasks, the nodes: where it meets other ranks, where steps and
// pieces end, and where many paths join. An edge stands for all paths between two nodes and weighs
// as much as the longest, so replaying the nodes gives just what replaying the tasks would.
//
// Node 0 is the trace's beginning. A collective is two nodes, its arrival and its departure.
class Contraction {
 public:
  explicit Contraction(const Facts& facts);

  // The edges come by node, and then as in SourcesOf.
  [[nodiscard]] Weights Weigh(const Change& change) const;

  // The tasks that are nodes, in order.
  [[nodiscard]] std::span<const TaskId> node_tasks() const { return node_tasks_; }
  // kNoNode unless the task is one. For a collective, its arrival.
  [[nodiscard]] NodeId NodeOf(TaskId task) const { return RegionOf(task).node; }
  // The nodes that lead to a task with no other node between, sorted.
  [[nodiscard]] std::span<const NodeId> SourcesOf(TaskId task) const {
    return Sources(RegionOf(task));
  }
  // Its index in Pieces. All paths into a node lie within its piece.
  [[nodiscard]] std::uint32_t PieceOf(TaskId task) const { return RegionOf(task).piece; }

 private:
  class Builder;

  // A node, or any number of other tasks with the same sources.
  struct Region {
    std::uint32_t piece = 0;
    std::uint32_t first_source = 0;
    std::uint32_t source_count = 0;
    NodeId node = kNoNode;
    NodeId exit = kNoNode;  // The node that later tasks see: for a collective, its departure.
  };

  [[nodiscard]] const Region& RegionOf(TaskId task) const { return regions_[region_of_[task]]; }
  [[nodiscard]] std::span<const NodeId> Sources(const Region& region) const {
    return std::span(sources_).subspan(region.first_source, region.source_count);
  }
  // The sources that it hands on to later tasks.
  [[nodiscard]] std::span<const NodeId> Outputs(const Region& region) const {
    return region.node == kNoNode ? Sources(region) : std::span(&region.exit, 1);
  }

  const Graph& graph_;
  BigVector<std::uint32_t> region_of_;  // By task.
  BigVector<Region> regions_;
  BigVector<NodeId> sources_;
  BigVector<TaskId> node_tasks_;
  std::size_t edge_count_ = 0;
  // What weighing does, so that it need not look at tasks or regions: one for each node and each
  // task without edges, and one for each edge of the others.
  BigVector<std::uint8_t> moves_;
};

}  // namespace stepscope
