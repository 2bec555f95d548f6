#include "symptoms/core_sharing.h"

#include <algorithm>

#include "trace/args.h"
#include "trace/sampling_marks.h"

namespace stepscope {

CoreSharing CoreSharing::From(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (std::ranges::count(trace.forms, Role::kThreadTimes, &Form::role) == 0) return {};
  EventId first = kNoEvent;
  EventId last = kNoEvent;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (trace.RoleOf(event) != Role::kThreadTimes ||
        trace.TrackIdOf(event) != facts.steps.back().thread ||
        !facts.IsSteady(facts.StepAt(trace.start[event])))
      continue;
    if (first == kNoEvent || trace.start[event] < trace.start[first]) first = event;
    if (last == kNoEvent || trace.start[event] > trace.start[last]) last = event;
  }
  if (first == last) return {};
  const auto growth = [&](std::string_view key) {
    const IntegerArg sum(trace, key);
    return static_cast<double>(sum(last).value_or(0)) - static_cast<double>(sum(first).value_or(0));
  };
  const double running = growth(kRunningArg);
  return {running > 0 ? 1 + std::max(0.0, growth(kQueuedArg)) / running : 1};
}

}  // namespace stepscope
