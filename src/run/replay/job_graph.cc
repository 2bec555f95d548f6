#include "run/replay/job_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "base/units.h"
#include "trace/defect_kinds.h"

namespace stepscope {
namespace {

using NodeKind = ReplayGraph::NodeKind;

}  // namespace

JobGraph::JobGraph(const Run& run) : run_(run), first_node_{0} {
  for (const RunFile& file : run.files) {
    graphs_.push_back(&file.digest->Get<ReplayGraph>());
    first_node_.push_back(first_node_.back() + graphs_.back()->nodes.size());
  }
  GatherMembers();
  Sort();
  Calibrate();
}

void JobGraph::GatherMembers() {
  const auto for_each_member = [&](const auto& visit) {
    for (std::uint32_t file = 0; file < graphs_.size(); ++file) {
      for (const ReplayGraph::Transfer& transfer : graphs_[file]->transfers) {
        const CollectiveMatch& match = run_.files[file].matches->collectives[transfer.collective];
        if (match.meeting != CollectiveMatch::kUnmatched)
          visit(match.meeting, Member{{file, transfer.arrival}, match.lead});
      }
    }
  };
  first_member_ = {0};
  for_each_member([&](std::size_t meeting, Member) {
    if (meeting + 2 > first_member_.size()) first_member_.resize(meeting + 2);
    ++first_member_[meeting];
  });
  std::partial_sum(first_member_.begin(), first_member_.end(), first_member_.begin());
  members_.resize(first_member_.back());
  for_each_member(
      [&](std::size_t meeting, Member member) { members_[--first_member_[meeting]] = member; });
}

std::size_t JobGraph::InputCount(Place place) const {
  if (place.file == kMeetings) return first_member_[place.node + 1] - first_member_[place.node];
  const ReplayGraph& graph = *graphs_[place.file];
  const ReplayGraph::Node& node = graph.nodes[place.node];
  if (node.kind != NodeKind::kDeparture) return graph.EdgesEnd(place.node) - node.first_edge;
  std::size_t end = node.piece;
  while (end < graph.transfers.size() && graph.transfers[end].arrival + 1 == place.node) ++end;
  return std::max<std::size_t>(1, end - node.piece);
}

JobGraph::Input JobGraph::TransferInput(Place place, std::size_t index, const Plan& plan) const {
  const ReplayGraph* changed = plan.files[place.file].graph;
  const ReplayGraph& graph = changed != nullptr ? *changed : *graphs_[place.file];
  const Place arrival{place.file, place.node - 1};
  index += graph.nodes[place.node].piece;
  if (index == graph.transfers.size() || graph.transfers[index].arrival != arrival.node)
    return {arrival};

  const ReplayGraph::Transfer& own = graph.transfers[index];
  const RunFile& file = run_.files[place.file];
  const Collective& collective = file.digest->collectives.all[own.collective];
  const CollectiveMatch& match = file.matches->collectives[own.collective];
  const bool is_matched = match.meeting != CollectiveMatch::kUnmatched;
  if (!is_matched && plan.spares_unmatched_transfers &&
      file.digest->collectives.shapes[collective.shape].IsPointToPoint())
    return {arrival};
  const Nanos measured = is_matched ? match.transfer : collective.span.Length();
  const Nanos transfer =
      std::llround(plan.comm_factor * own.factor * static_cast<double>(measured));
  const Nanos rest = collective.span.Length() - match.lead - measured;
  if (!is_matched || rest < 0) return {arrival, transfer - measured, transfer};
  return {{kMeetings, match.meeting}, transfer - measured - rest, transfer};
}

JobGraph::Input JobGraph::InputOf(Place place, std::size_t index, const Plan& plan) const {
  if (place.file == kMeetings) {
    const Member& member = members_[first_member_[place.node] + index];
    return {member.arrival, -member.lead};
  }
  const Plan::File& own = plan.files[place.file];
  const ReplayGraph& graph = own.graph != nullptr ? *own.graph : *graphs_[place.file];
  const ReplayGraph::Node& node = graph.nodes[place.node];
  if (node.kind == NodeKind::kDeparture) return TransferInput(place, index, plan);

  const std::size_t edge = node.first_edge + index;
  Nanos weight = (own.weights != nullptr ? *own.weights : graph.weights)[edge];
  if (!own.factors.empty() && !graph.slopes.empty()) {
    double growth = 0;
    for (const Load load : kAllLoads)
      growth += (own.factors[node.piece][load] - 1.0) * graph.slopes[edge][load];
    weight += std::llround(growth);
  }
  return {{place.file, graph.sources[edge]}, weight};
}

// Depth first, without recursion, since a path is as long as the job.
void JobGraph::Sort() {
  enum class State : std::uint8_t { kNew, kOpen, kDone };
  const Plan unchanged(run_);
  std::vector<State> states(first_node_.back() + first_member_.size() - 1);
  order_.reserve(states.size());
  std::vector<std::pair<Place, std::size_t>> stack;  // With the inputs that are left.
  const auto enter = [&](Place place) {
    State& state = states[IndexOf(place)];
    if (state == State::kOpen && cycles_++ == 0)
      on_first_cycle_ = place.file == kMeetings ? stack.back().first : place;
    if (state != State::kNew) return;
    state = State::kOpen;
    stack.emplace_back(place, InputCount(place));
  };
  for (std::uint32_t file = 0; file < graphs_.size(); ++file) {
    for (NodeId node = 0; node < graphs_[file]->nodes.size(); ++node) {
      for (enter({file, node}); !stack.empty();) {
        auto& [place, left] = stack.back();
        if (left > 0) {
          enter(InputOf(place, --left, unchanged).from);
        } else {
          states[IndexOf(place)] = State::kDone;
          order_.push_back(place);
          stack.pop_back();
        }
      }
    }
  }
}

std::optional<Defect> JobGraph::CycleDefect() const {
  if (cycles_ == 0) return std::nullopt;
  const RunFile& file = run_.files[on_first_cycle_.file];
  const ReplayGraph& graph = *graphs_[on_first_cycle_.file];
  const bool departs = graph.nodes[on_first_cycle_.node].kind == NodeKind::kDeparture;
  const int step = graph.pieces[graph.nodes[on_first_cycle_.node - (departs ? 1 : 0)].piece].step;
  return DefectName("circular_waits")
      .With(
          cycles_,
          fmt::format(
              "As their collectives were matched, the ranks wait for each other in a "
              "circle{}, so some matches are wrong. A replay leaves out {}, and savings and "
              "predictions may promise too much. Check that the traces are of one job and the same "
              "steps, and record with record_shapes=True.",
              step == kNoStep ? ""
                              : fmt::format(", as in step {}", file.digest->steps[step].number),
              Counted(cycles_, "wait")));
}

std::pair<Nanos, std::size_t> JobGraph::Evaluate(Place place, const Plan& plan,
                                                 const Delays& delays) const {
  std::pair<Nanos, std::size_t> latest{kUnlinked, 0};
  for (std::size_t index = 0, count = InputCount(place); index < count; ++index) {
    const Input input = InputOf(place, index, plan);
    if (const Nanos delay = delays[IndexOf(input.from)] + input.weight; delay > latest.first)
      latest = {delay, index};
  }
  if (latest.first < kUnlinked / 2) latest.first = 0;
  return latest;
}

// Only the other ranks tell when a transfer really ended. If that was before the host stopped
// waiting for it, or before its kernel ended, the remainder is a fixed cost.
void JobGraph::Calibrate() {
  const Plan unchanged(run_);
  Delays delays(first_node_.back() + first_member_.size() - 1, kUnlinked);
  for (std::size_t index = 0; index < order_.size(); ++index) {
    const Place place = order_[index];
    Nanos& delay = delays[IndexOf(place)] = Evaluate(place, unchanged, delays).first;
    if (delay == 0 || place.file == kMeetings) continue;
    const ReplayGraph& graph = *graphs_[place.file];
    const ReplayGraph::Node& node = graph.nodes[place.node];
    const bool ends_kernel = node.kind == NodeKind::kDeparture &&
                             node.piece < graph.transfers.size() &&
                             run_.files[place.file]
                                 .digest->collectives.all[graph.transfers[node.piece].collective]
                                 .device;
    if (ends_kernel || node.kind == NodeKind::kResumption)
      rests_.emplace_back(index, -std::exchange(delay, 0));
  }
}

JobGraph::Delays JobGraph::Replay(const Plan& plan) const {
  Delays delays(first_node_.back() + first_member_.size() - 1, kUnlinked);
  auto rest = rests_.begin();
  for (std::size_t index = 0; index < order_.size(); ++index) {
    Nanos delay = Evaluate(order_[index], plan, delays).first;
    if (rest != rests_.end() && rest->first == index) delay += rest++->second;
    delays[IndexOf(order_[index])] = delay;
  }
  return delays;
}

Nanos JobGraph::Growth(const Delays& delays, StepRef step) const {
  const std::size_t file = run_.IndexOf(*step.file);
  const ReplayGraph::StepNodes& nodes = graphs_[file]->steps[step.index()];
  return std::max(-step.step->span.Length(),
                  delays[first_node_[file] + nodes.end] - delays[first_node_[file] + nodes.start]);
}

void JobGraph::FollowPath(const Plan& plan, const Delays& delays, StepRef last,
                          const Visit& visit) const {
  const auto file = static_cast<std::uint32_t>(run_.IndexOf(*last.file));
  Place place{file, graphs_[file]->steps[last.index()].end};
  // The count ends a walk that a cycle would not.
  for (std::size_t left = order_.size(); left > 0 && InputCount(place) > 0; --left) {
    const std::size_t index = Evaluate(place, plan, delays).second;
    const Input input = InputOf(place, index, plan);
    if (place.file != kMeetings) {
      const Plan::File& own = plan.files[place.file];
      const ReplayGraph& graph = own.graph != nullptr ? *own.graph : *graphs_[place.file];
      const bool departs = graph.nodes[place.node].kind == NodeKind::kDeparture;
      const ReplayGraph::Node& node = graph.nodes[place.node - (departs ? 1 : 0)];
      ByLoad<float> loads;
      if (!departs && !graph.slopes.empty()) loads = graph.slopes[node.first_edge + index];
      for (const Load load : kAllLoads)
        loads[load] *= own.factors.empty() ? 1 : own.factors[node.piece][load];
      if (!visit(run_.files[place.file], graph.pieces[node.piece].step, loads, input.transfer))
        return;
    }
    place = input.from;
  }
}

}  // namespace stepscope
