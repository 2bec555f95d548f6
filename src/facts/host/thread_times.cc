#include "facts/host/thread_times.h"

#include <algorithm>
#include <cmath>

#include "trace/args.h"
#include "trace/sampling_marks.h"

namespace stepscope {
namespace {

std::vector<EventId> SchedulerReadings(const Trace& trace) {
  const auto is_reading = [](const Form& form) {
    return form.role == Role::kThreadTimes || form.role == Role::kProcessors;
  };
  std::vector<EventId> events;
  if (std::ranges::none_of(trace.forms, is_reading)) return events;
  // The reader checks only the times of listed events.
  constexpr Nanos kMargin = 3600 * kSecond;
  const Interval possible{trace.info.span.start - kMargin, trace.info.span.end + kMargin};
  for (EventId event = 0; event < trace.size(); ++event) {
    if (is_reading(trace.FormOf(event)) && possible.Holds(trace.start[event]))
      events.push_back(event);
  }
  std::ranges::stable_sort(events, {}, [&](EventId event) { return trace.start[event]; });
  return events;
}

}  // namespace

void GrowingTime::Read(Nanos instant, std::optional<Nanos> value) {
  if (!value || *value < 0) return;
  const auto growth = static_cast<double>(std::max<Nanos>(0, *value - last_value_));
  readings_.push_back({instant, readings_.empty() ? 0 : readings_.back().sum + growth});
  last_value_ = *value;
}

double GrowingTime::At(Nanos instant) const {
  const auto next = std::ranges::upper_bound(readings_, instant, {}, &Reading::instant);
  if (next == readings_.begin()) return 0;
  const Reading& last = next[-1];
  if (next == readings_.end()) return last.sum;
  return last.sum + (next->sum - last.sum) * static_cast<double>(instant - last.instant) /
                        static_cast<double>(next->instant - last.instant);
}

Nanos GrowingTime::Within(Interval window) const {
  constexpr double kLongest = 1e16;  // So that sums of nonsense cannot overflow.
  return std::llround(std::min(kLongest, At(window.end)) - std::min(kLongest, At(window.start)));
}

Nanos GrowingTime::Within(const IntervalSet& windows) const {
  Nanos total = 0;
  for (const Interval window : windows.intervals()) total += Within(window);
  return total;
}

std::vector<Interval> GrowingTime::Periods() const {
  std::vector<Interval> periods;
  for (std::size_t next = 1; next < readings_.size(); ++next) {
    const Interval period{readings_[next - 1].instant, readings_[next].instant};
    if (period.Length() > 0) periods.push_back(period);
  }
  return periods;
}

ThreadTimes::ThreadTimes(const Trace& trace) : threads(trace.tracks.size()) {
  const std::vector<EventId> readings = SchedulerReadings(trace);
  if (readings.empty()) return;
  const IntegerArg running(trace, kRunningArg);
  const IntegerArg queued(trace, kQueuedArg);
  const IntegerArg gil_held(trace, kGilHeldArg);
  const IntegerArg gil_wait(trace, kGilWaitArg);
  const IntegerArg whole_cores(trace, kCoresArg);
  const IntegerArg runnable(trace, kJobRunnableThreadsArg);
  const IntegerArg intra_op(trace, kIntraOpThreadsArg);
  const IntegerArg throttled_time(trace, kThrottledArg);
  for (const EventId event : readings) {
    const Nanos instant = trace.start[event];
    if (trace.RoleOf(event) == Role::kThreadTimes) {
      OfThread& thread = threads[trace.TrackIdOf(event)];
      thread.running.Read(instant, running(event));
      thread.queued.Read(instant, queued(event));
      thread.gil_held.Read(instant, gil_held(event));
      thread.gil_wait.Read(instant, gil_wait(event));
      continue;
    }
    std::optional<double> cores = SharedReal(trace, trace.FormOf(event), kCoresArg);
    if (const auto whole = whole_cores(event); whole && !cores) cores = static_cast<double>(*whole);
    processors.push_back(
        {instant, cores > 0 ? cores : std::nullopt, runnable(event), intra_op(event)});
    throttled.Read(instant, throttled_time(event));
  }
}

}  // namespace stepscope
