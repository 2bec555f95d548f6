#include "facts/graph/contraction.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "facts/graph/pieces.h"

namespace stepscope {
namespace {

// More would make fewer nodes, but each task dearer to weigh.
constexpr std::size_t kMostSources = 4;
// A stream adds a source of its own to the host's. Without room for it, each kernel would be a
// node.
constexpr std::size_t kMostSourcesOnHost = kMostSources - 1;
// A task that another waits for from further ahead is a node, so weighing need remember no more.
constexpr TaskId kReach = 1 << 14;

// An edge's move has a bit for each of its task's sources that it leads from, and these.
constexpr unsigned kSourceBits = (1U << kMostSources) - 1;
constexpr unsigned kFromNode = 1U << 4;
constexpr unsigned kLastEdge = 1U << 5;
// The moves for whole tasks.
constexpr std::uint8_t kNodeMove = 1U << 6;
constexpr std::uint8_t kFirstTaskMove = 1U << 7;

// The longest path to a task from each of its sources, and last a place that is always kUnlinked.
using PathLengths = std::array<Nanos, kMostSources + 1>;
constexpr PathLengths kAtSource = {0, kUnlinked, kUnlinked, kUnlinked, kUnlinked};

// By an edge's source bits: where its `from` has the path from each of the task's sources.
constexpr auto kPlacesOfPaths = [] {
  std::array<std::array<std::uint8_t, kMostSources>, kSourceBits + 1> places{};
  for (unsigned bits = 0; bits <= kSourceBits; ++bits) {
    for (unsigned source = 0, next = 0; source < kMostSources; ++source)
      places[bits][source] =
          static_cast<std::uint8_t>((bits >> source & 1) != 0 ? next++ : kMostSources);
  }
  return places;
}();

}  // namespace

class Contraction::Builder {
 public:
  explicit Builder(Contraction& result)
      : result_(result), graph_(result.graph_), is_necessary_(graph_.size()) {}

  void Build(const Facts& facts) {
    result_.region_of_.ResizeUnfilled(graph_.size());
    result_.moves_.reserve(graph_.edges.size() + graph_.size());
    FindNecessaryNodes(facts);
    for (TaskId task = 0; task < graph_.size(); ++task) {
      if (is_necessary_[task] || !JoinKnownRegion(task)) Place(task);
    }
  }

 private:
  // Another region whose outputs are among a region's sources, and the move of an edge from it.
  struct Covered {
    std::uint32_t region = ~std::uint32_t{0};
    std::uint8_t move = 0;
  };

  // Leaves each task's piece in place of its region.
  void FindNecessaryNodes(const Facts& facts) {
    const Trace& trace = facts.trace;
    const auto& pieces = facts.Shared<Pieces>();
    const std::vector<Pieces::Piece>& all = pieces.all();
    std::array<std::uint32_t, 2> latest{};  // On the host and on the device, which is behind.
    std::uint32_t* const piece_of = result_.region_of_.data();
    for (TaskId id = 0; id < graph_.size(); ++id) {
      const Task& task = graph_.tasks[id];
      const bool is_on_device =
          task.kind == TaskKind::kWork ||
          (task.kind == TaskKind::kComm && IsOnDevice(trace.KindOf(task.event)));
      const EventId launch = is_on_device ? trace.parent[task.event] : kNoEvent;
      const Nanos time = launch == kNoEvent ? task.span.start : trace.start[launch];
      std::uint32_t& piece = latest[is_on_device ? 1 : 0];
      if (time < all[piece].start || (piece + 1 < all.size() && time >= all[piece + 1].start))
        piece = pieces.At(time);
      piece_of[id] = piece;

      if (task.kind == TaskKind::kComm || task.kind == TaskKind::kBoundary)
        is_necessary_[id] = true;
      for (const Edge& edge : graph_.EdgesInto(id)) {
        if (piece_of[edge.from] != piece || id - edge.from >= kReach)
          is_necessary_[edge.from] = true;
        if (edge.link == Link::kHostCollective) is_necessary_[id] = true;
      }
    }
  }

  [[nodiscard]] std::size_t MostSourcesOf(TaskId task) const {
    return graph_.tasks[task].kind == TaskKind::kHost ? kMostSourcesOnHost : kMostSources;
  }

  // Most tasks go on from one other, or from their stream and their launch as the one before did.
  bool JoinKnownRegion(TaskId task) {
    const std::span<const Edge> edges = graph_.EdgesInto(task);
    if (edges.empty() || edges.size() > 2) return false;
    const std::uint32_t first = result_.region_of_[edges.front().from];
    const std::uint32_t last = result_.region_of_[edges.back().from];
    const std::uint32_t own = first == last || covered_[first].region == last ? first : last;
    if (own != first && covered_[last].region != first) return false;
    const Region& region = result_.regions_[own];
    if (region.node != kNoNode || region.source_count > MostSourcesOf(task)) return false;
    const auto move_from = [&](std::uint32_t from) {
      return from == own ? (1U << region.source_count) - 1 : covered_[own].move;
    };
    if (edges.size() == 2) result_.moves_.push_back(static_cast<std::uint8_t>(move_from(first)));
    result_.moves_.push_back(static_cast<std::uint8_t>(move_from(last) | kLastEdge));
    result_.region_of_[task] = own;
    return true;
  }

  void Place(TaskId task) {
    const std::span<const Edge> edges = graph_.EdgesInto(task);
    own_.clear();
    for (const Edge& edge : edges) {
      for (const NodeId source : result_.Outputs(result_.RegionOf(edge.from)))
        own_.push_back(source);
    }
    if (own_.empty()) own_.push_back(0);
    std::ranges::sort(own_);
    own_.erase(std::unique(own_.begin(), own_.end()), own_.end());
    if (is_necessary_[task] || own_.size() > MostSourcesOf(task)) return AddNode(task);

    const auto same = std::ranges::find_if(edges, [&](const Edge& edge) {
      const Region& from = result_.RegionOf(edge.from);
      return from.node == kNoNode && from.source_count == own_.size();
    });
    if (same == edges.end()) {
      AddRegion(task, kNoNode, kNoNode);
    } else {
      result_.region_of_[task] = result_.region_of_[same->from];
    }
    const std::uint32_t region = result_.region_of_[task];
    if (edges.empty()) result_.moves_.push_back(kFirstTaskMove);
    for (const Edge& edge : edges) {
      const std::uint32_t from = result_.region_of_[edge.from];
      const std::uint8_t move = MoveFrom(result_.regions_[from]);
      if (from != region) covered_[region] = {from, move};
      result_.moves_.push_back(move);
    }
    if (!edges.empty()) result_.moves_.back() |= kLastEdge;
  }

  [[nodiscard]] std::uint8_t MoveFrom(const Region& from) const {
    unsigned move = from.node == kNoNode ? 0 : kFromNode;
    for (const NodeId source : result_.Outputs(from))
      move |= 1U << (std::ranges::find(own_, source) - own_.begin());
    return static_cast<std::uint8_t>(move);
  }

  void AddNode(TaskId task) {
    const NodeId exit = next_node_ + (graph_.tasks[task].kind == TaskKind::kComm ? 1 : 0);
    AddRegion(task, next_node_, exit);
    next_node_ = exit + 1;
    result_.node_tasks_.push_back(task);
    result_.edge_count_ += own_.size();
    result_.moves_.push_back(kNodeMove);
  }

  void AddRegion(TaskId task, NodeId node, NodeId exit) {
    result_.regions_.push_back({result_.region_of_[task],
                                static_cast<std::uint32_t>(result_.sources_.size()),
                                static_cast<std::uint32_t>(own_.size()), node, exit});
    result_.sources_.Append(own_);
    result_.region_of_[task] = static_cast<std::uint32_t>(covered_.size());
    covered_.push_back({});
  }

  Contraction& result_;
  const Graph& graph_;
  std::vector<bool> is_necessary_;
  BigVector<Covered> covered_;  // By region: the last that was found.
  std::vector<NodeId> own_;     // The sources of the task in hand.
  NodeId next_node_ = 1;
};

Contraction::Contraction(const Facts& facts) : graph_(facts.Shared<Graph>()) {
  Builder(*this).Build(facts);
}

Weights Contraction::Weigh(const Change& change) const {
  Weights weights(edge_count_, kUnlinked);
  std::vector<PathLengths> latest(std::min(kReach, graph_.size()), kAtSource);
  PathLengths* const recent = latest.data();
  Nanos* of_node = weights.data();
  const auto weigh_node = [&](TaskId task) {
    const std::span<const NodeId> sources = SourcesOf(task);
    // What a collective gains is for its meeting to say.
    const Nanos growth = graph_.tasks[task].kind == TaskKind::kComm ? 0 : change.GrowthOf(task);
    const std::span<const Edge> edges = graph_.EdgesInto(task);
    if (edges.empty()) of_node[0] = growth;
    for (const Edge& edge : edges) {
      if (!change.Keeps(task, edge)) continue;
      const Region& from = RegionOf(edge.from);
      const Nanos* path = (from.node == kNoNode ? recent[edge.from % kReach] : kAtSource).data();
      for (const NodeId source : Outputs(from)) {
        Nanos& known = of_node[std::ranges::lower_bound(sources, source) - sources.begin()];
        known = std::max(known, *path++ + growth - edge.slack());
      }
    }
    of_node += sources.size();
    return edges.size();
  };

  const std::uint8_t* move = moves_.data();
  const Edge* edge = graph_.edges.data();
  for (TaskId task = 0, count = graph_.size(); task < count; ++task) {
    if (*move == kNodeMove) {
      edge += weigh_node(task);
      ++move;
      continue;
    }
    const Nanos growth = change.GrowthOf(task);
    std::array<Nanos, kMostSources> own = {kUnlinked, kUnlinked, kUnlinked, kUnlinked};
    if (*move == kFirstTaskMove) {
      own[0] = growth;
      ++move;
    } else {
      for (unsigned bits = 0; (bits & kLastEdge) == 0; ++edge) {
        bits = *move++;
        if (!change.Keeps(task, *edge)) continue;
        const PathLengths& from = (bits & kFromNode) != 0 ? kAtSource : recent[edge->from % kReach];
        const auto& places = kPlacesOfPaths[bits & kSourceBits];
        const Nanos added = growth - edge->slack();
        for (std::size_t source = 0; source < kMostSources; ++source)
          own[source] = std::max(own[source], from[places[source]] + added);
      }
    }
    for (std::size_t source = 0; source < kMostSources; ++source)
      recent[task % kReach][source] = own[source];
  }
  return weights;
}

}  // namespace stepscope
