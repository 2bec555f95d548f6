#include "symptoms/anomaly_checks.h"

#include <algorithm>
#include <utility>

namespace stepscope {

// The engine makes three calls in a row. A hook of the job's own would not use the second.
AnomalyChecks::AnomalyChecks(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto seeks_nan = [](const Form& form) { return form.Has(Trait::kSeeksNan); };
  if (std::ranges::none_of(trace.forms, seeks_nan)) return;
  BigVector<Interval> spans;
  for (const Track& track : trace.tracks) {
    EventId first = kNoEvent;
    EventId second = kNoEvent;
    for (const EventId call : track.calls) {
      if (trace.op[call] == kNoEvent || !trace.FormOf(trace.op[call]).Has(Trait::kAutograd))
        continue;
      if (first != kNoEvent && seeks_nan(trace.FormOf(first)) && seeks_nan(trace.FormOf(second)) &&
          trace.FormOf(call).Has(Trait::kReadsScalar)) {
        spans.push_back({trace.start[first], trace.End(call)});
        count += facts.IsSteady(facts.StepIndex(call)) ? 1 : 0;
      }
      first = std::exchange(second, call);
    }
  }
  time = IntervalSet::FromUnsorted(std::move(spans));
}

}  // namespace stepscope
