#include "symptoms/core_sharing.h"

#include <algorithm>
#include <cmath>

#include "trace/args.h"
#include "trace/sampling_marks.h"

namespace stepscope {
namespace {

struct QueueReading {
  double at = 0;
  double running = 0;
  double queued = 0;
};

std::vector<QueueReading> QueueReadingsOf(const Trace& trace, TrackId thread) {
  if (std::ranges::count(trace.forms, Role::kThreadTimes, &Form::role) == 0) return {};
  const IntegerArg running(trace, kRunningArg);
  const IntegerArg queued(trace, kQueuedArg);
  std::vector<QueueReading> readings;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (trace.RoleOf(event) == Role::kThreadTimes && trace.TrackIdOf(event) == thread)
      readings.push_back({static_cast<double>(trace.start[event]),
                          static_cast<double>(running(event).value_or(0)),
                          static_cast<double>(queued(event).value_or(0))});
  }
  std::ranges::sort(readings, {}, &QueueReading::at);
  return readings;
}

}  // namespace

CoreSharing CoreSharing::From(const Facts& facts) {
  const std::vector<QueueReading> readings =
      QueueReadingsOf(facts.trace, facts.steps.back().thread);
  const auto is_steady = [&](const QueueReading& reading) {
    return facts.IsSteady(facts.StepAt(std::llround(reading.at)));
  };
  const auto first = std::ranges::find_if(readings, is_steady);
  const auto last = std::find_if(readings.rbegin(), readings.rend(), is_steady);
  if (first == readings.end() || last->at <= first->at || last->running <= first->running)
    return {};

  const double queued = std::max(0.0, last->queued - first->queued);
  CoreSharing sharing{1 + queued / (last->running - first->running),
                      std::min(1.0, queued / (last->at - first->at))};
  sharing.queued.reserve(facts.steps.size());
  sharing.stretches.reserve(facts.steps.size());
  for (const Step& step : facts.steps) {
    const auto start = static_cast<double>(step.host.start);
    const auto length = static_cast<double>(step.host.Length());
    auto before = std::ranges::upper_bound(readings, start, {}, &QueueReading::at);
    auto after = std::ranges::lower_bound(readings, start + length, {}, &QueueReading::at);
    if (before != readings.begin()) --before;
    if (after == readings.end()) --after;
    const double beside = sharing.usual_share * (after->at - before->at - length);
    sharing.queued.push_back(
        std::llround(std::max(0.0, std::min(after->queued - before->queued - beside, length))));
    const double running = after->running - before->running;
    sharing.stretches.push_back(running > 0
                                    ? 1 + std::max(0.0, after->queued - before->queued) / running
                                    : sharing.stretch);
  }
  return sharing;
}

}  // namespace stepscope
