#include "symptoms/host/core_waits.h"

#include <algorithm>

#include "base/units.h"
#include "facts/host/thread_times.h"
#include "facts/host/threads.h"

namespace stepscope {
namespace {

// Helpers such as a collective's threads make a few more than cores usual.
constexpr double kTooManyThreadsPerCore = 1.5;
constexpr double kLeastThrottledShare = 0.05;
// With less of the quota, others in the cgroup are what uses it up.
constexpr double kLeastOfQuota = 0.75;

void CountThreadsAndCores(const Facts& facts, CoreWaits& waits) {
  const auto& times = facts.Shared<ThreadTimes>();
  const IntervalSet& steady = facts.Shared<HostTime>().steady;
  const Interval window = steady.intervals().front().Hull(steady.intervals().back());
  double runnable = 0;
  double readings = 0;
  for (const ThreadTimes::Processors& reading : times.processors) {
    if (reading.instant > window.end && waits.cores) break;
    if (reading.cores) waits.cores = reading.cores;
    if (reading.intra_op_threads > 0) waits.intra_op_threads = reading.intra_op_threads;
    if (!window.Holds(reading.instant) || !reading.job_runnable_threads) continue;
    runnable += static_cast<double>(*reading.job_runnable_threads);
    ++readings;
  }
  // For this process alone, the threads' times give the exact mean.
  double own = 0;
  for (const ThreadTimes::OfThread& thread : times.threads)
    own += Share(thread.running.Within(steady) + thread.queued.Within(steady), steady.Length());
  waits.runnable_threads = std::max(own, readings > 0 ? runnable / readings : 0);
  waits.loader_workers = std::ranges::count(facts.trace.tracks, true, &Track::is_loader_worker);
  waits.throttled = times.throttled.Within(steady);

  if (!waits.cores) return;
  if (Share(waits.throttled, steady.Length()) >= kLeastThrottledShare &&
      waits.runnable_threads >= kLeastOfQuota * *waits.cores) {
    waits.cause = CoreWaits::Cause::kQuota;
  } else if (waits.runnable_threads >= kTooManyThreadsPerCore * std::max(1.0, *waits.cores)) {
    waits.cause = CoreWaits::Cause::kOwnThreads;
  }
}

}  // namespace

CoreWaits::CoreWaits(const Facts& facts) {
  const auto& times = facts.Shared<ThreadTimes>();
  const TrackId main = facts.steps[0].thread;
  if (main >= times.threads.size() || !times.threads[main].queued.IsKnown()) return;
  const auto& host = facts.Shared<HostTime>();
  if (host.steady.empty()) return;
  CountThreadsAndCores(facts, *this);

  IntervalSet without_gil;
  for (const EventId event : facts.trace.tracks[main].others) {
    if (facts.trace.RoleOf(event) == Role::kGilWait) without_gil.Add(facts.trace.Span(event));
  }
  const IntervalSet free = host.unblocked.Minus(without_gil);
  const IntervalSet open = free.Minus(host.spoken_for);
  for (const Interval period : times.threads[main].queued.Periods()) {
    Nanos running = 0;
    Nanos waiting = 0;
    for (const TrackId thread : facts.Shared<HostThreads>().stepping()) {
      running += times.threads[thread].running.Within(period);
      waiting += times.threads[thread].queued.Within(period);
    }
    const Nanos unblocked = free.LengthWithin(period);
    // One that waits for the GIL queues each time it wakes to ask again.
    if (const Nanos asking = without_gil.LengthWithin(period))
      waiting = std::min(waiting, std::max<Nanos>(0, period.Length() - asking - running));
    // Some kernels take a throttled thread out of the queue.
    if (cause == Cause::kQuota)
      waiting = std::max(waiting, std::min(times.throttled.Within(period), unblocked - running));
    // A thread that spins while it is blocked queues then too.
    const double share = Share(waiting, std::max(unblocked, running + waiting));
    for (const Interval span : open.Touching(period)) loss.Add(span.Within(period), share);
  }
  for (const TrackId thread : facts.Shared<HostThreads>().stepping())
    queued += times.threads[thread].queued.Within(host.steady);
}

}  // namespace stepscope
