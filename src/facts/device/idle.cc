#include "facts/device/idle.h"

#include <limits>

#include "base/sort.h"
#include "base/statistics.h"
#include "facts/device/queues.h"
#include "facts/graph/graph.h"
#include "facts/host/profiler_stalls.h"
#include "facts/host/threads.h"
#include "facts/steps/missing_work.h"
#include "trace/missing_launches.h"

namespace stepscope {
namespace {

struct Stall {
  Interval span;
  IdleCause cause;
};

// Disjoint, by start.
BigVector<Stall> FindStalls(const Facts& facts, IdleScope scope) {
  const auto& threads = facts.Shared<HostThreads>();
  BigVector<Stall> stalls;
  IntervalSet taken;
  // A host that is blocked behind a collective is not late.
  if (scope == IdleScope::kSteps) taken = facts.Shared<Graph>().blocked;
  for (const Interval span : taken.intervals()) stalls.push_back({span, IdleCause::kQueued});
  for (const auto& [role, cause] : {std::pair(Role::kDataLoading, IdleCause::kDataLoading),
                                    std::pair(Role::kCompile, IdleCause::kCompile),
                                    std::pair(Role::kDeviceAllocation, IdleCause::kAllocation),
                                    std::pair(Role::kHostCollective, IdleCause::kHostCollective)}) {
    const IntervalSet own = threads.TimeIn(role).Minus(taken);
    for (const Interval span : own.intervals()) stalls.push_back({span, cause});
    taken = taken.Union(own);
  }
  SortRuns(stalls, [](const Stall& a, const Stall& b) { return a.span.start < b.span.start; });
  return stalls;
}

// Had the host not blocked, it would be that much further ahead. So the device's waiting for the
// host is the fault of recent blocking calls, up to their length, and only beyond that the host's.
//
//   host    0 [sync .] 3 [Python ...........] 8 [launch] 9
//   device  0 [A ....] 3          idle          10 [B]
//
// The gap from 3 to 10 is `sync` until 6, since the call blocked for 3; `host` until the launch
// begins at 8; and `launch` from there. A data loader or compiler that runs in it takes its own
// time first, and uses up none of the sync's.
class SyncBlame {
 public:
  explicit SyncBlame(const Facts& facts)
      : trace_(facts.trace), threads_(facts.Shared<HostThreads>()), next_(trace_.syncs.begin()) {
    constexpr Nanos kWithoutSteps = 100 * kMillisecond;
    std::vector<Nanos> lengths;
    lengths.reserve(facts.steps.size());
    for (const Step& step : facts.steps) lengths.push_back(step.span.Length());
    memory_ = facts.steps[0].source == StepSource::kWholeTrace ? kWithoutSteps : Median(lengths);
  }

  // The sync to blame for the beginning of `span`, and for how long.
  std::pair<const Sync*, Nanos> Take(TrackId thread, Interval span) {
    for (; next_ != trace_.syncs.end() && trace_.start[next_->call] <= span.start; ++next_)
      debts_[Team(trace_.TrackIdOf(next_->call))].push_back({next_, trace_.duration[next_->call]});
    const Nanos room = next_ == trace_.syncs.end()
                           ? span.Length()
                           : std::min(span.Length(), trace_.start[next_->call] - span.start);
    std::vector<Debt>& debts = debts_[Team(thread)];
    while (!debts.empty() &&
           (debts.back().left == 0 || trace_.End(debts.back().sync->call) < span.start - memory_))
      debts.pop_back();
    if (debts.empty()) return {nullptr, room};
    const Nanos taken = std::min(room, debts.back().left);
    debts.back().left -= taken;
    return {debts.back().sync, taken};
  }

 private:
  struct Debt {
    const Sync* sync;
    Nanos left;
  };

  [[nodiscard]] TrackId Team(TrackId thread) const {
    return threads_.IsStepping(thread) ? threads_.stepping()[0] : thread;
  }

  const Trace& trace_;
  const HostThreads& threads_;
  const Sync* next_;
  Nanos memory_ = 0;
  std::map<TrackId, std::vector<Debt>> debts_;
};

class GapExplainer {
 public:
  GapExplainer(const Facts& facts, IdleScope scope, const std::function<void(const Idle&)>& visit)
      : facts_(facts),
        graph_(facts.Shared<Graph>()),
        visit_(visit),
        profiler_(facts.Shared<ProfilerStalls>().time),
        stalls_(FindStalls(facts, scope)),
        stall_(stalls_.begin()),
        sync_blame_(facts) {}

  void Explain(Interval gap, EventId next) {
    const Trace& trace = facts_.trace;
    const EventId launch = next == kNoEvent ? kNoEvent : trace.parent[next];
    idle_ = {.span = {gap.start, gap.start},
             .gap = gap,
             .next = next,
             .thread = launch == kNoEvent ? facts_.steps[0].thread : trace.TrackIdOf(launch)};
    if (next == kNoEvent) return HostIsLate(gap.end);
    if (launch == kNoEvent) {
      const bool is_earlier =
          facts_.Shared<MissingLaunches>().Why(next) == MissingLaunches::Reason::kBeforeRecording;
      return Emit(gap.end, is_earlier ? IdleCause::kBeforeRecording : IdleCause::kUnknown);
    }
    HostIsLate(std::min(trace.start[launch], gap.end));
    const Nanos launched = trace.End(launch);
    const std::span<const Edge> edges = graph_.EdgesInto(graph_.task_of[next]);
    const bool is_prompt = gap.end - launched <= kUsualLaunchLatency ||
                           (gap.end - launched <= kLongestLaunchLatency && !edges.empty() &&
                            edges[0].link == Link::kLaunch);
    if (launched > gap.start) Emit(is_prompt ? gap.end : launched, IdleCause::kLaunch);
    Emit(gap.end, IdleCause::kQueued);
  }

 private:
  void Emit(Nanos until, IdleCause cause, const Sync* sync = nullptr) {
    if (cause <= IdleCause::kLaunch && until > idle_.span.end) {
      for (const Interval stall : profiler_.Touching({idle_.span.end, until})) {
        Visit(stall.start, cause, sync);
        Visit(std::min(stall.end, until), IdleCause::kProfiler, nullptr);
      }
    }
    Visit(until, cause, sync);
  }

  void Visit(Nanos until, IdleCause cause, const Sync* sync) {
    if (until <= idle_.span.end) return;
    idle_.span = {idle_.span.end, until};
    idle_.cause = cause;
    idle_.sync = sync;
    visit_(idle_);
  }

  void HostIsLate(Nanos until) {
    while (idle_.span.end < until) {
      const Nanos now = idle_.span.end;
      while (stall_ != stalls_.end() && stall_->span.end <= now) ++stall_;
      if (stall_ != stalls_.end() && stall_->span.start <= now) {
        Emit(std::min(until, stall_->span.end), stall_->cause);
      } else {
        const auto [sync, length] = sync_blame_.Take(
            idle_.thread,
            {now, stall_ == stalls_.end() ? until : std::min(until, stall_->span.start)});
        Emit(now + length, sync != nullptr ? IdleCause::kSync : IdleCause::kHost, sync);
      }
    }
  }

  const Facts& facts_;
  const Graph& graph_;
  const std::function<void(const Idle&)>& visit_;
  const IntervalSet& profiler_;
  BigVector<Stall> stalls_;
  const Stall* stall_;
  SyncBlame sync_blame_;
  Idle idle_;
};

}  // namespace

void ForEachIdle(const Facts& facts, std::int64_t device, IdleScope scope,
                 const std::function<void(const Idle&)>& visit) {
  const Trace& trace = facts.trace;
  GapExplainer explainer(facts, scope, visit);
  const IntervalSet& missing = facts.Shared<MissingWork>().time;
  const auto explain = [&](Interval gap, EventId next) {
    for (const Interval unseen : missing.Touching(gap)) {
      if (unseen.start > gap.start) explainer.Explain({gap.start, unseen.start}, next);
      gap.start = unseen.end;
    }
    if (gap.end > gap.start) explainer.Explain(gap, next);
  };
  std::optional<Nanos> busy_until;
  if (scope == IdleScope::kSteps) busy_until = facts.steps[0].span.start;
  for (const Work work : trace.work) {
    if (trace.TrackOf(work.event).device != device) continue;
    if (scope == IdleScope::kSteps && work.work_class == WorkClass::kComm) continue;
    const Interval span = trace.RunSpan(work.event);
    if (busy_until && span.start > *busy_until) explain({*busy_until, span.start}, work.event);
    busy_until = std::max(busy_until.value_or(span.end), span.end);
  }
  const Nanos end = facts.steps.back().span.end;
  if (scope == IdleScope::kSteps && end > *busy_until) explain({*busy_until, end}, kNoEvent);
}

void BlameIdle(const Facts& facts, const Idle& idle, const Places::Visit& visit) {
  const auto& places = facts.Shared<Places>();
  if (idle.cause == IdleCause::kSync) return visit(places.Of(idle.sync->call), idle.span);
  if (idle.cause == IdleCause::kLaunch)
    return visit(places.Of(facts.trace.parent[idle.next]), idle.span);
  if (idle.cause > IdleCause::kLaunch) return visit({}, idle.span);
  places.Split(idle.thread, idle.span, visit);
}

}  // namespace stepscope
