#include "symptoms/host/host_loss.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "facts/graph/host_stops.h"
#include "facts/host/profiler_stalls.h"
#include "facts/host/startup.h"
#include "facts/host/threads.h"
#include "symptoms/lost_time.h"

namespace stepscope {

void HostLoss::Add(Interval span, double share) {
  if (span.Length() > 0 && share > 0) stretches_.push_back({span, std::min(share, 1.0)});
}

Nanos HostLoss::Within(Interval window) const {
  auto stretch = std::ranges::partition_point(
      stretches_, [&](const Stretch& each) { return each.span.end <= window.start; });
  double lost = 0;
  for (; stretch != stretches_.end() && stretch->span.start < window.end; ++stretch)
    lost += stretch->share * static_cast<double>(stretch->span.Overlap(window));
  return std::llround(lost);
}

Nanos HostLoss::InSteadySteps(const Facts& facts) const {
  Nanos lost = 0;
  for (int step = 0; step < std::ssize(facts.steps); ++step)
    lost += facts.IsSteady(step) ? Within(facts.steps[step].span) : 0;
  return lost;
}

Symptom HostLoss::ToSymptom(const Facts& facts) const {
  LostTime lost(facts);
  for (const Stretch& stretch : stretches_) lost.Add(stretch.span, {}, stretch.share);
  Symptom symptom = lost.ToSymptom();

  const auto& graph = facts.Shared<Graph>();
  const std::vector<bool> team = FindTeam(facts);
  Change cure(facts);
  for (TaskId id = 0; id < graph.size(); ++id) {
    const Task& task = graph.tasks[id];
    if (task.kind == TaskKind::kHost && task.track < team.size() && team[task.track])
      cure.ScaleTask(id, 1 - Share(Within(task.span), task.span.Length()));
  }
  symptom.Cure(facts, cure);
  return symptom;
}

HostTime::HostTime(const Facts& facts) {
  const Trace& trace = facts.trace;
  for (int step = 0; step < std::ssize(facts.steps); ++step) {
    if (facts.IsSteady(step)) steady.Add(facts.steps[step].span);
  }
  const std::vector<bool> team = FindTeam(facts);
  for (const Task& task : facts.Shared<Graph>().tasks) {
    if (task.kind == TaskKind::kHost && task.track < team.size() && team[task.track])
      unblocked.Add(task.span);
  }
  const auto& threads = facts.Shared<HostThreads>();
  for (TrackId thread = 0; thread < team.size(); ++thread) {
    if (!team[thread]) continue;
    IntervalSet own;
    for (const EventId call : threads.Outermost(thread)) own.Add(trace.Span(call));
    in_calls = in_calls.Union(own);
  }
  spoken_for = facts.Shared<Startup>()
                   .time.Union(facts.Shared<ProfilerStalls>().time)
                   .Union(threads.TimeIn(Role::kCompile))
                   .Union(threads.TimeIn(Role::kDataLoading));
}

IntervalSet Common(const IntervalSet& a, const IntervalSet& b) { return a.Minus(a.Minus(b)); }

}  // namespace stepscope
