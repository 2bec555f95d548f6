#include "symptoms/host/interruptions.h"

#include <algorithm>
#include <set>

#include "facts/host/thread_times.h"
#include "facts/host/threads.h"

namespace stepscope {
namespace {

// A thread that asks for the GIL gets it after Python's switch interval of 5 ms, and operators give
// it up. So beside a busy thread, a pause of just over that follows calls of all sorts.
IntervalSet InferGilWaits(const Facts& facts) {
  constexpr Nanos kInterval = 5 * kMillisecond;
  constexpr Nanos kLatest = kInterval + 600 * kMicrosecond;
  constexpr std::size_t kFewestPauses = 10;
  constexpr std::size_t kFewestOperators = 4;
  const Trace& trace = facts.trace;
  if (trace.info.Count(Kind::kOperator) == 0) return {};
  const auto& threads = facts.Shared<HostThreads>();
  const IntervalSet pauses = PausesBetweenCalls(facts, kMillisecond);
  std::size_t telling = 0;
  std::set<StringId> operators;
  for (const Interval pause : pauses.intervals()) {
    if (pause.Length() < kInterval || pause.Length() > kLatest) continue;
    ++telling;
    for (const EventId call :
         threads.OutermostTouching(facts.steps[0].thread, {pause.start - 1, pause.start}))
      operators.insert(trace.FormOf(call).name);
  }
  IntervalSet waits;
  if (telling < kFewestPauses || operators.size() < kFewestOperators ||
      telling * 3 < pauses.intervals().size())
    return waits;
  for (const Interval pause : pauses.intervals()) {
    if (pause.Length() < kInterval) continue;
    // In a much longer pause the thread has Python of its own to run, and the two take turns.
    const bool is_shared = pause.Length() > 4 * kInterval;
    waits.Add({pause.start, is_shared ? pause.start + pause.Length() / 2 : pause.end});
  }
  return waits;
}

}  // namespace

IntervalSet PausesBetweenCalls(const Facts& facts, Nanos least) {
  const auto& host = facts.Shared<HostTime>();
  const IntervalSet between = host.unblocked.Minus(host.spoken_for).Minus(host.in_calls);
  IntervalSet pauses;
  for (const Interval span : between.intervals()) {
    if (span.Length() >= least) pauses.Add(span);
  }
  return pauses;
}

Collections::Collections(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (std::ranges::find(trace.forms, Role::kGarbageCollection, &Form::role) == trace.forms.end())
    return;
  const auto& host = facts.Shared<HostTime>();
  BigVector<Interval> own;
  BigVector<Interval> beside;
  for (TrackId thread = 0; thread < trace.tracks.size(); ++thread) {
    if (trace.tracks[thread].is_loader_worker) continue;
    for (const EventId event : trace.tracks[thread].others) {
      if (trace.RoleOf(event) != Role::kGarbageCollection) continue;
      events.push_back(event);
      (facts.Shared<HostThreads>().IsStepping(thread) ? own : beside).push_back(trace.Span(event));
    }
  }
  // Another thread's collection holds the GIL, which operators do not need.
  time = IntervalSet::FromUnsorted(std::move(own))
             .Union(Common(IntervalSet::FromUnsorted(std::move(beside)), host.unblocked)
                        .Minus(host.in_calls))
             .Minus(host.spoken_for);
  for (const Interval span : time.intervals()) loss.Add(span);
}

GilWaits::GilWaits(const Facts& facts) {
  const Trace& trace = facts.trace;
  BigVector<Interval> spans;
  bool is_watched = false;
  for (const TrackId thread : facts.Shared<HostThreads>().stepping()) {
    if (thread >= trace.tracks.size()) continue;
    is_watched = is_watched || facts.Shared<ThreadTimes>().threads[thread].gil_wait.IsKnown();
    for (const EventId event : trace.tracks[thread].others) {
      if (trace.RoleOf(event) != Role::kGilWait) continue;
      events.push_back(event);
      spans.push_back(trace.Span(event));
    }
  }
  is_inferred = !is_watched && events.empty();
  time = is_inferred ? InferGilWaits(facts) : IntervalSet::FromUnsorted(std::move(spans));
  if (time.empty()) return;
  time = time.Minus(facts.Shared<HostTime>().spoken_for).Minus(facts.Shared<Collections>().time);
  for (const Interval span : time.intervals()) loss.Add(span);
}

}  // namespace stepscope
