#include "facts/graph/replay_graph.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "base/units.h"
#include "facts/comm/collective.h"
#include "facts/graph/transfer_waits.h"
#include "facts/host/threads.h"
#include "facts/interval_cursor.h"

namespace stepscope {
namespace {

using NodeKind = ReplayGraph::NodeKind;

IntervalSet FindPauses(const Facts& facts) {
  constexpr Nanos kShortest = kMillisecond;
  const auto& threads = facts.Shared<HostThreads>();
  // Calls with less between them are joined at once, which keeps the sets small.
  IntervalSet busy;
  for (const TrackId thread : threads.stepping()) {
    if (thread >= facts.trace.tracks.size()) continue;
    IntervalSet own;
    for (const EventId call : threads.Outermost(thread)) {
      Interval span = facts.trace.Span(call);
      if (span.Length() <= 0) continue;
      if (!own.empty() && span.start - own.intervals().back().end < kShortest)
        span.start = std::min(span.start, own.intervals().back().end);
      own.Add(span);
    }
    busy = busy.Union(own);
  }
  busy.Add({facts.trace.info.span.end, facts.trace.info.span.end + 1});
  IntervalSet pauses;
  for (Nanos since = facts.trace.info.span.start; const Interval call : busy.intervals()) {
    if (call.start - since >= kShortest) pauses.Add({since, call.start});
    since = call.end;
  }
  return pauses.Union(threads.TimeIn(Role::kDataLoading)).Union(threads.TimeIn(Role::kCompile));
}

class ReplayGraphBuilder {
 public:
  ReplayGraphBuilder(const Facts& facts, const Change& change)
      : facts_(facts),
        graph_(facts.Shared<Graph>()),
        contraction_(facts.Shared<Contraction>()),
        collectives_(facts.Shared<TraceCollectives>()),
        change_(change) {}

  ReplayGraph Build() && {
    result_.has_device_work = !facts_.trace.work.empty();
    AddTransfers();
    AddNodes();
    result_.weights = contraction_.Weigh(change_);
    AddSteps();
    for (const Pieces::Piece& piece : facts_.Shared<Pieces>().all())
      result_.pieces.push_back({piece.step, piece.pass});
    if (!result_.transfers.empty() || facts_.what_if.is_asked) AddLoads();
    return std::move(result_);
  }

 private:
  void AddTransfers() {
    for (std::uint32_t index = 0; index < collectives_.all.size(); ++index) {
      const Collective& collective = collectives_.all[index];
      const TaskId task = collective.is_timed ? graph_.task_of[collective.event] : kNoTask;
      if (task == kNoTask || graph_.tasks[task].kind != TaskKind::kComm) continue;
      const Nanos length = graph_.tasks[task].span.Length();
      result_.transfers.push_back(
          {contraction_.NodeOf(task), index,
           length == 0 ? 1 : static_cast<float>(Share(change_.LengthOf(task), length))});
    }
    std::ranges::stable_sort(result_.transfers, {}, &ReplayGraph::Transfer::arrival);
  }

  void AddNodes() {
    result_.nodes.emplace_back();
    for (const TaskId task : contraction_.node_tasks()) {
      const NodeId node = contraction_.NodeOf(task);
      const auto edge_count = [&] { return static_cast<std::uint32_t>(result_.sources.size()); };
      const bool resumes =
          std::ranges::count(graph_.EdgesInto(task), Link::kHostCollective, &Edge::link) > 0;
      result_.nodes.push_back({edge_count(), contraction_.PieceOf(task),
                               resumes ? NodeKind::kResumption : NodeKind::kPlain});
      std::ranges::copy(contraction_.SourcesOf(task), std::back_inserter(result_.sources));
      if (graph_.tasks[task].kind != TaskKind::kComm) continue;
      const auto first =
          std::ranges::lower_bound(result_.transfers, node, {}, &ReplayGraph::Transfer::arrival);
      result_.nodes.push_back({edge_count(),
                               static_cast<std::uint32_t>(first - result_.transfers.begin()),
                               NodeKind::kDeparture});
    }
    result_.nodes.shrink_to_fit();
    result_.sources.shrink_to_fit();
  }

  void AddSteps() {
    const IntervalSet in_transfers = TimeInTransfers(facts_);
    for (std::size_t index = 0; const Graph::Bounds bounds : graph_.steps)
      result_.steps.push_back({contraction_.NodeOf(bounds.start), contraction_.NodeOf(bounds.end),
                               in_transfers.LengthWithin(facts_.steps[index++].span)});
  }

  // A slope is taken between the load as it is and this much of it. A path of another kind takes
  // over at some point, so it should be near the factors that will be asked for.
  static constexpr ByLoad<double> kProbes = {{0.75, 0.5, 0}};

  void AddLoads() {
    const IntervalSet pauses = FindPauses(facts_);
    const Load of_host = result_.has_device_work ? Load::kHost : Load::kWork;
    result_.slopes.resize(result_.sources.size());
    for (const Load load : kAllLoads) {
      if (load == Load::kPause && pauses.empty()) continue;
      Change probe = change_;
      IntervalCursor in_pauses(pauses);
      for (TaskId id = 0; id < graph_.size(); ++id) {
        const Task& task = graph_.tasks[id];
        double share = task.kind == TaskKind::kWork && load == Load::kWork ? 1 : 0;
        if (task.kind == TaskKind::kHost && (load == of_host || load == Load::kPause)) {
          const double paused = Share(in_pauses.LengthWithin(task.span), task.span.Length());
          share = load == Load::kPause ? paused : 1 - paused;
        }
        if (share == 0) continue;
        result_.pieces[contraction_.PieceOf(id)].load[load] +=
            std::llround(share * static_cast<double>(change_.LengthOf(id)));
        probe.ScaleTask(id, 1 - share * (1 - kProbes[load]));
      }
      const Weights weights = contraction_.Weigh(probe);
      for (std::size_t edge = 0; edge < weights.size(); ++edge)
        result_.slopes[edge][load] = static_cast<float>(
            static_cast<double>(result_.weights[edge] - weights[edge]) / (1 - kProbes[load]));
    }
  }

  const Facts& facts_;
  const Graph& graph_;
  const Contraction& contraction_;
  const Collectives& collectives_;
  const Change& change_;
  ReplayGraph result_;
};

}  // namespace

ReplayGraph ReplayGraph::With(const Facts& facts, const Change& change) {
  return ReplayGraphBuilder(facts, change).Build();
}

}  // namespace stepscope
