#include "facts/host/autograd_pauses.h"

#include <vector>

#include "facts/host/threads.h"
#include "read/dialect/names.h"
#include "trace/args.h"

namespace stepscope {

IntervalSet PausesInAutograd(const Facts& facts, TrackId thread, Nanos least) {
  const Trace& trace = facts.trace;
  std::vector<bool> by_name;
  by_name.reserve(trace.forms.size());
  for (const Form& form : trace.forms)
    by_name.push_back(form.OwnsWork() && MayBeAutogradFunction(trace.strings[form.name]));
  const IntegerArg sequence(trace, arg::kSequenceNumber);
  // Hooks run in the engine's own operators.
  const auto may_run_python = [&](EventId call) {
    return trace.FormOf(call).Has(Trait::kAutograd) ||
           (by_name[trace.form[call]] && sequence(call));
  };

  IntervalSet pauses;
  for (const EventId outer : facts.Shared<HostThreads>().Outermost(thread)) {
    if (trace.duration[outer] < least || !may_run_python(outer)) continue;
    Nanos now = trace.start[outer];
    const auto pause_until = [&](Nanos end) {
      if (end - now >= least) pauses.Add({now, end});
    };
    for (const EventId call : trace.StartingIn(trace.tracks[thread].calls, trace.Span(outer))) {
      const Form& form = trace.FormOf(call);
      if (!(form.OwnsWork() || form.kind == Kind::kRuntimeCall) || may_run_python(call)) continue;
      pause_until(trace.start[call]);
      now = std::max(now, trace.End(call));
    }
    pause_until(trace.End(outer));
  }
  return pauses;
}

}  // namespace stepscope
