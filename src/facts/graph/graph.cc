#include "facts/graph/graph.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <map>
#include <queue>
#include "base/equal_range.h"
#include "facts/comm/collective.h"
#include "facts/device/queues.h"
#include "facts/graph/host_stops.h"
#include "facts/graph/stream_waits.h"
#include "facts/host/threads.h"

namespace stepscope {
namespace {

using What = HostStop::What;

// What a launch and a change of kernel cost where the trace does not show it.
constexpr Nanos kLaunchLatency = 5 * kMicrosecond;
constexpr Nanos kStreamLatency = kMicrosecond;
// The device's clock may be this far ahead of the host's.
constexpr Nanos kClockError = 50 * kMicrosecond;
// A side thread that was quiet for this long was waiting to be given something to do.
constexpr Nanos kIdleThread = kMillisecond;

// Sweeps once through the host's stops and the device's work, in time order.
class GraphBuilder {
 public:
  GraphBuilder(const Facts& facts, Graph& graph)
      : facts_(facts),
        trace_(facts.trace),
        graph_(graph),
        is_in_team_(FindTeam(facts)),
        guesser_(trace_),
        lanes_(trace_.tracks.size()),
        host_bounds_(facts.steps.size()),
        last_work_(facts.steps.size()),
        is_comm_(trace_.size()),
        has_host_(std::ranges::any_of(trace_.tracks,
                                      [](const Track& track) { return !track.calls.empty(); })) {}

  void Build() {
    for (const Work work : trace_.work) {
      if (work.work_class == WorkClass::kComm) is_comm_[work.event] = true;
    }
    for (const Collective& collective : facts_.Shared<TraceCollectives>().all) {
      if (collective.device && collective.span != trace_.RunSpan(collective.event))
        joined_[RequestOf(collective.event)] = {collective.span, collective.event};
    }
    Sweep(FindHostStops(facts_, is_in_team_));
    for (Lane& stream : lanes_) CloseStep(stream);
    AddStepBounds();
  }

 private:
  // A stream, or a thread outside the team.
  struct Lane {
    TaskId last = kNoTask;
    int step = kNoStep;
    bool is_unsynced = false;
  };

  // A collective with several kernels or copies, which make one task.
  struct Joined {
    Interval span;
    EventId event = kNoEvent;
    TaskId task = kNoTask;
  };
  using Request = std::pair<EventId, std::int64_t>;  // And the device.

  void Sweep(const HostStops& stops) {
    // A guess, so that the arrays seldom move. Room that stays unused costs nothing.
    const std::size_t tasks = trace_.work.size() + stops.launches.size() + 2 * stops.others.size();
    graph_.tasks.reserve(tasks);
    graph_.edges.reserve(2 * tasks);
    const Work* work = trace_.work.begin();
    const auto add_work_before = [&](Nanos time) {
      for (; work != trace_.work.end() && trace_.RunStart(work->event) < time; ++work)
        AddWork(*work);
    };
    const LaunchStop* launch = stops.launches.begin();
    const auto add_launches_before = [&](Nanos time) {
      for (; launch != stops.launches.end() && launch->time < time; ++launch) {
        add_work_before(launch->time);
        AddLaunch(*launch);
      }
    };
    for (const HostStop& stop : stops.others) {
      add_launches_before(stop.what < What::kLaunch ? stop.time : stop.time + 1);
      add_work_before(stop.time);
      AddStop(stop);
    }
    add_launches_before(std::numeric_limits<Nanos>::max());
    add_work_before(std::numeric_limits<Nanos>::max());
  }

  [[nodiscard]] Request RequestOf(EventId work) const {
    return {trace_.CollectiveRequestOf(work), trace_.TrackOf(work).device};
  }

  Joined* JoinedWith(EventId work) {
    const auto found =
        is_comm_[work] && !joined_.empty() ? joined_.find(RequestOf(work)) : joined_.end();
    return found == joined_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] Nanos EndOf(TaskId task) const { return graph_.tasks[task].span.end; }

  // None until the sweep has reached it.
  [[nodiscard]] TaskId TaskOf(EventId work) const {
    const TaskId task = work == kNoEvent ? kNoTask : graph_.task_of[work];
    return task != kNoTask && graph_.tasks[task].kind != TaskKind::kHost ? task : kNoTask;
  }

  // The edges of the next task.
  [[nodiscard]] std::span<Edge> Pending() {
    return {graph_.edges.begin() + first_pending_, graph_.edges.end()};
  }

  // Notes that the next task waits for `from`. Edges and tasks are filled in where they lie, since
  // copying a struct that was just written stalls the processor.
  void After(TaskId from, Link link, bool is_inferred = false) {
    if (from == kNoTask) return;
    const bool is_first = graph_.edges.size() == first_pending_;
    if (const Nanos end = EndOf(from); is_first || end > ready_) {
      ready_ = end;
      latest_ = graph_.edges.size() - first_pending_;
    }
    graph_.edges.ResizeUnfilled(graph_.edges.size() + 1);
    Edge& edge = graph_.edges.back();
    edge.from = from;
    edge.link = link;
    edge.is_inferred = is_inferred;
    edge.SetSlack(0);
  }

  // The edge that held the task up comes first, and the others have slack.
  void SettleEdges(Nanos start, TaskKind kind) {
    const std::span<Edge> edges = Pending();
    if (edges.size() < 2) return;
    if (latest_ > 0) {
      std::swap(edges[0].from, edges[latest_].from);
      std::swap(edges[0].link, edges[latest_].link);
      std::swap(edges[0].is_inferred, edges[latest_].is_inferred);
    }
    for (Edge& edge : edges.subspan(1)) {
      const Nanos latency = edge.link == Link::kLaunch                            ? kLaunchLatency
                            : kind == TaskKind::kHost || edge.link == Link::kStep ? 0
                                                                                  : kStreamLatency;
      edge.SetSlack(start - EndOf(edge.from) - latency);
    }
  }

  TaskId Add(TaskKind kind, Interval span, TrackId track, EventId event = kNoEvent,
             WorkClass work_class = WorkClass::kCompute) {
    SettleEdges(span.start, kind);
    const TaskId id = graph_.size();
    graph_.tasks.ResizeUnfilled(std::size_t{id} + 1);
    Task& task = graph_.tasks.back();
    task.span.start = span.start;
    task.span.end = span.end;
    task.event = event;
    task.track = track;
    task.first_edge =
        static_cast<std::uint32_t>(std::exchange(first_pending_, graph_.edges.size()));
    task.kind = kind;
    task.work_class = work_class;

    if (id % Graph::kBlock == 0)
      graph_.host_time_of_block.push_back(
          {std::numeric_limits<Nanos>::max(), std::numeric_limits<Nanos>::min()});
    if (kind == TaskKind::kHost) {
      Interval& hull = graph_.host_time_of_block.back();
      hull.start = std::min(hull.start, span.start);
      hull.end = std::max(hull.end, span.end);
    }
    return id;
  }

  // Mostly one piece of work runs at a time, so the newest stays out of the heap.
  void NoteRunning(Nanos end, TaskId task) {
    if (newest_ != kNoTask) running_.emplace(newest_end_, newest_);
    newest_ = task;
    newest_end_ = end;
  }

  // The work that ended last by `instant`, which never goes back.
  TaskId LastEndedBy(Nanos instant) {
    const auto take = [&](Nanos end, TaskId task) {
      if (last_ended_ == kNoTask || end >= EndOf(last_ended_)) last_ended_ = task;
    };
    for (; !running_.empty() && running_.top().first <= instant; running_.pop())
      take(running_.top().first, running_.top().second);
    if (newest_ != kNoTask && newest_end_ <= instant)
      take(newest_end_, std::exchange(newest_, kNoTask));
    return last_ended_;
  }

  void AddWork(Work work) {
    const EventId event = work.event;
    Lane& stream = lanes_[trace_.TrackIdOf(event)];
    Joined* const joined = JoinedWith(event);
    if (joined != nullptr && joined->task != kNoTask) {
      graph_.task_of.Set(event, stream.last = joined->task);
      return;
    }
    const Interval span = joined != nullptr ? joined->span : trace_.RunSpan(event);
    After(stream.last, Link::kStream);
    After(graph_.task_of[event], Link::kLaunch);
    const auto recorded = EqualRange(std::span(trace_.stream_waits), event, &StreamWait::waiting);
    for (const StreamWait wait : recorded) After(TaskOf(wait.awaited), Link::kEventWait);
    if (trace_.stream_waits.empty())
      After(TaskOf(guesser_.AwaitedBy(event)), Link::kEventWait, true);

    // A long delay is put down to the work elsewhere that ended last in it.
    const TaskId other = LastEndedBy(span.start);
    const Nanos ready = Pending().empty() ? trace_.info.span.start : ready_;
    if (recorded.empty() && other != kNoTask && span.start - ready > kUsualLaunchLatency &&
        EndOf(other) > ready)
      After(other, Link::kEventWait, true);

    const int step = has_host_ ? facts_.StepIndex(event) : facts_.StepAt(span.start);
    if (step != stream.step) CloseStep(stream);
    stream.step = step;
    stream.last =
        Add(work.work_class == WorkClass::kComm ? TaskKind::kComm : TaskKind::kWork, span,
            trace_.TrackIdOf(event), joined != nullptr ? joined->event : event, work.work_class);
    graph_.task_of.Set(event, stream.last);
    if (joined != nullptr) joined->task = stream.last;
    NoteRunning(span.end, stream.last);
    if (trace_.parent[event] != kNoEvent && !std::exchange(stream.is_unsynced, true))
      unsynced_.push_back(trace_.TrackIdOf(event));
  }

  void CloseStep(const Lane& stream) {
    if (stream.step != kNoStep) last_work_[stream.step].push_back(stream.last);
  }

  TaskId& ChainOf(TrackId thread) {
    return thread >= is_in_team_.size() || is_in_team_[thread] ? team_ : lanes_[thread].last;
  }

  void Follow(TaskId last, TrackId thread) {
    const bool changes_thread = last != kNoTask && graph_.tasks[last].track != thread;
    After(last, changes_thread ? Link::kHandOver : Link::kThread, changes_thread);
  }

  // Runs a thread's chain up to `time`. `since` is when it is known to have been busy.
  TaskId RunUntil(TrackId thread, Nanos since, Nanos time) {
    TaskId& last = ChainOf(thread);
    const bool goes_on = last != kNoTask && (&last == &team_ || since - EndOf(last) < kIdleThread);
    if (goes_on && EndOf(last) >= time) return last;
    Follow(goes_on ? last : team_, thread);
    return last = Add(TaskKind::kHost, {goes_on ? EndOf(last) : since, time}, thread);
  }

  void AddLaunch(const LaunchStop& stop) {
    const EventId call = trace_.parent[stop.work];
    const TaskId launch = RunUntil(trace_.TrackIdOf(call), trace_.start[call], stop.time);
    // Until the work gets a task of its own. That is so already if its clock runs behind.
    if (graph_.task_of[stop.work] == kNoTask) graph_.task_of.Set(stop.work, launch);
    guesser_.NoteLaunch(stop.work, is_comm_[stop.work]);
  }

  void AddStop(const HostStop& stop) {
    switch (stop.what) {
      case What::kWait:
        return AddWait(stop);
      case What::kStreamWait:
        return guesser_.NoteWaitCall();
      case What::kLaunch:
        return;  // Those are listed apart.
      case What::kIssue:
        return AddHostCollective(stop);
      case What::kStepStart:
        host_bounds_[stop.event].start = RunUntil(stop.thread, stop.time, stop.time);
        return;
      case What::kStepEnd:
        RunUntil(stop.thread, stop.time, stop.time);
        if (!unawaited_.empty()) Resume(stop, stop.time);
        host_bounds_[stop.event].end = team_;
        return;
      case What::kCut:
        RunUntil(stop.thread, stop.time, stop.time);
    }
  }

  void AddHostCollective(const HostStop& stop) {
    const TrackId track = trace_.TrackIdOf(stop.event);
    const Interval span = trace_.Span(stop.event);
    After(RunUntil(stop.thread, stop.time, stop.time), Link::kHandOver, true);
    TaskId& last = lanes_[track].last;
    if (!is_in_team_[track] && last != kNoTask && EndOf(last) <= span.start)
      After(last, Link::kThread);
    last = Add(TaskKind::kComm, span, track, stop.event, WorkClass::kComm);
    graph_.task_of.Set(stop.event, last);
    unawaited_.emplace(span.end, last);
  }

  // Adds the task in which the host goes on after waiting until `begin`. Host collectives that
  // ended unnoticed before then were needed by then.
  void Resume(const HostStop& stop, Nanos begin) {
    TaskId& last = ChainOf(stop.thread);
    Follow(last, stop.thread);
    const std::span<Edge> edges = Pending();
    std::rotate(edges.begin(), edges.end() - 1, edges.end());
    latest_ = static_cast<std::size_t>(
        std::ranges::max_element(edges, {}, [&](const Edge& edge) { return EndOf(edge.from); }) -
        edges.begin());
    const bool takes_results = stop.what == What::kStepEnd || stop.link == Link::kHostCollective;
    for (; takes_results && !unawaited_.empty() && unawaited_.top().first <= begin;
         unawaited_.pop())
      After(unawaited_.top().second, Link::kHostCollective, true);
    last = Add(TaskKind::kHost, {begin, std::max(begin, stop.time)}, stop.thread,
               stop.what == What::kWait ? stop.event : kNoEvent);
  }

  void AddWait(const HostStop& stop) {
    const Nanos now = EndOf(RunUntil(stop.thread, stop.since, stop.since));
    if (stop.link == Link::kHostCollective) {
      if (trace_.End(stop.awaited) > stop.time) After(TaskOf(stop.awaited), stop.link, true);
      return Resume(stop, std::max(now, stop.time));
    }

    TaskId awaited = TaskOf(stop.awaited);
    const bool is_known = awaited != kNoTask && EndOf(awaited) <= stop.time + kClockError;
    if (!is_known) awaited = LastEndedBy(stop.time);
    if (awaited == kNoTask || (!is_known && EndOf(awaited) <= now)) return;
    After(awaited, stop.link, stop.is_inferred || !is_known);
    if (trace_.RoleOf(stop.event) == Role::kDeviceSync) {
      std::ranges::sort(unsynced_);
      for (const TrackId stream : std::exchange(unsynced_, {})) {
        lanes_[stream].is_unsynced = false;
        const TaskId last = lanes_[stream].last;
        if (last != awaited && EndOf(last) <= EndOf(awaited)) After(last, Link::kSync);
      }
    }
    const Nanos begin = std::max(now, std::min(EndOf(awaited), stop.time));
    if (is_in_team_[stop.thread]) graph_.blocked.Add({now, begin});
    Resume(stop, begin);
  }

  void AddStepBounds() {
    TaskId previous = kNoTask;
    if (const Step& first = facts_.steps[0]; first.span.start > first.host.start) {
      const auto* before = std::ranges::find_if(
          trace_.work, [&](Work work) { return trace_.End(work.event) == first.span.start; });
      if (before != trace_.work.end()) previous = graph_.task_of[before->event];
    }
    for (std::size_t index = 0; const Step& step : facts_.steps) {
      const auto bound = [&](Nanos time) {
        return Add(TaskKind::kBoundary, {time, time}, step.thread);
      };
      if (has_host_) After(host_bounds_[index].start, Link::kStep);
      After(previous, Link::kStep);
      const TaskId start = bound(step.span.start);
      for (const TaskId work : last_work_[index]) After(work, Link::kStep);
      if (has_host_) After(host_bounds_[index].end, Link::kStep);
      After(start, Link::kStep);
      previous = bound(step.span.end);
      graph_.steps.push_back({start, previous});
      ++index;
    }
  }

  using ByEnd = std::priority_queue<std::pair<Nanos, TaskId>, std::vector<std::pair<Nanos, TaskId>>,
                                    std::greater<>>;

  const Facts& facts_;
  const Trace& trace_;
  Graph& graph_;
  std::vector<bool> is_in_team_;
  StreamWaitGuesser guesser_;
  std::vector<Lane> lanes_;  // By track.
  TaskId team_ = kNoTask;    // Its last task.
  std::vector<Graph::Bounds> host_bounds_;
  std::vector<std::vector<TaskId>> last_work_;  // By step: on each stream.
  std::vector<bool> is_comm_;                   // By event.
  bool has_host_;
  std::size_t first_pending_ = 0;  // In the graph's edges.
  std::size_t latest_ = 0;         // Among the pending edges, the first of those that end last.
  Nanos ready_ = 0;                // When that is.
  std::map<Request, Joined> joined_;
  ByEnd running_;
  TaskId newest_ = kNoTask;
  Nanos newest_end_ = 0;
  TaskId last_ended_ = kNoTask;
  ByEnd unawaited_;                // Host collectives.
  std::vector<TrackId> unsynced_;  // The streams with work since the last sync of a whole device.
};

}  // namespace

Graph::Graph(const Facts& facts) : task_of(facts.trace.size()) {
  GraphBuilder(facts, *this).Build();
}

}  // namespace stepscope
