#include "facts/device/step_load.h"

#include <limits>
#include <map>

namespace stepscope {
namespace {

// The union of intervals that arrive in order of start, by the step whose span they lie in.
class StepCoverage {
 public:
  template <typename Credit>
  void Add(std::span<const Step> steps, Interval span, Credit credit) {
    if (span.end <= end_) return;
    span.start = std::max(span.start, std::exchange(end_, span.end));
    for (; step_ < steps.size() && steps[step_].span.start < span.end; ++step_) {
      credit(step_, steps[step_].span.Overlap(span));
      if (steps[step_].span.end > span.end) break;
    }
  }

 private:
  Nanos end_ = std::numeric_limits<Nanos>::min();
  std::size_t step_ = 0;
};

struct DeviceCoverage {
  StepCoverage all, comm, compute, compute_or_comm;
};

}  // namespace

StepLoads StepLoads::From(const Facts& facts) {
  const Trace& trace = facts.trace;
  std::vector<StepLoad> loads(facts.steps.size());
  std::map<std::int64_t, DeviceCoverage> devices;
  std::vector<DeviceCoverage*> by_track;
  by_track.reserve(trace.tracks.size());
  for (const Track& track : trace.tracks) by_track.push_back(&devices[track.device]);
  for (const Work work : trace.work) {
    DeviceCoverage& device = *by_track[trace.TrackIdOf(work.event)];
    const Interval span = trace.RunSpan(work.event);
    const auto add = [&](StepCoverage& coverage, Nanos StepLoad::*sum, Nanos sign) {
      coverage.Add(facts.steps, span,
                   [&](std::size_t step, Nanos time) { loads[step].*sum += sign * time; });
    };
    add(device.all, &StepLoad::busy, 1);
    if (work.work_class == WorkClass::kMemcpy) continue;
    add(device.compute_or_comm, &StepLoad::exposed_comm, 1);
    if (work.work_class == WorkClass::kComm) {
      add(device.comm, &StepLoad::comm, 1);
    } else {
      add(device.compute, &StepLoad::exposed_comm, -1);
    }
  }
  return {std::move(loads)};
}

}  // namespace stepscope
