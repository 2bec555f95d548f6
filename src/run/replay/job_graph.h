#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "facts/graph/replay_graph.h"
#include "run/run.h"

namespace stepscope {

// What to change in a replay. The default changes nothing.
struct Plan {
  struct File {
    const ReplayGraph* graph = nullptr;  // Of the same trace, with other durations.
    const Weights* weights = nullptr;
    std::vector<ByLoad<float>> factors;  // By piece. Empty if all are 1.
  };

  explicit Plan(const Run& run) : files(run.files.size()) {}

  std::vector<File> files;
  double comm_factor = 1;
  // A receive whose sender is missing may be all waiting, which no faster network would shorten.
  bool spares_unmatched_transfers = false;
};

// The traces' graphs, joined where the ranks meet. Needs the digests' ReplayGraph.
//
// A replay finds how much later than measured each node is, so it needs no common clock:
//
//   node       the latest of its sources' delays, each plus its edge's weight
//   meeting    the latest of its members' arrivals, each less its lead
//   departure  the meeting's delay, plus the change in the transfer itself
class JobGraph {
 public:
  using Delays = std::vector<Nanos>;

  explicit JobGraph(const Run& run);

  [[nodiscard]] Delays Replay(const Plan& plan) const;
  // How much longer than measured a step takes.
  [[nodiscard]] Nanos Growth(const Delays& delays, StepRef step) const;

  // Goes back along the critical path of a replay from the end of `last`, for as long as `visit`
  // returns true. It is given each stretch's file, step, loads and transfer time.
  using Visit = std::function<bool(const RunFile&, int, const ByLoad<float>&, Nanos)>;
  void FollowPath(const Plan& plan, const Delays& delays, StepRef last, const Visit& visit) const;

  // Waits that were left out, since they would have a rank wait for its own future.
  [[nodiscard]] std::int64_t cycles() const { return cycles_; }
  // The same, for the defects table. Null if there are none.
  [[nodiscard]] std::optional<Defect> CycleDefect() const;

 private:
  static constexpr std::uint32_t kMeetings = ~std::uint32_t{0};
  struct Place {
    std::uint32_t file = kMeetings;
    NodeId node = 0;  // Or the meeting's number.
  };
  struct Member {
    Place arrival;
    Nanos lead = 0;
  };
  // One of the things that a place waits for.
  struct Input {
    Place from;
    Nanos weight = 0;
    Nanos transfer = 0;
  };

  [[nodiscard]] std::size_t IndexOf(Place place) const {
    return (place.file == kMeetings ? first_node_.back() : first_node_[place.file]) + place.node;
  }
  void GatherMembers();
  void Sort();
  void Calibrate();
  [[nodiscard]] std::size_t InputCount(Place place) const;
  [[nodiscard]] Input InputOf(Place place, std::size_t index, const Plan& plan) const;
  [[nodiscard]] Input TransferInput(Place place, std::size_t index, const Plan& plan) const;
  // The delay, and the index of the input that decides it.
  [[nodiscard]] std::pair<Nanos, std::size_t> Evaluate(Place place, const Plan& plan,
                                                       const Delays& delays) const;

  const Run& run_;
  std::vector<const ReplayGraph*> graphs_;
  std::vector<std::size_t> first_node_;  // By file, and then the first meeting.
  std::vector<std::uint32_t> first_member_;
  std::vector<Member> members_;
  std::vector<Place> order_;  // Each after its inputs.
  // By place in that order: what a node's inputs leave of its measured time unexplained.
  std::vector<std::pair<std::size_t, Nanos>> rests_;
  std::int64_t cycles_ = 0;
  Place on_first_cycle_;
};

}  // namespace stepscope
