#include <fmt/format.h>

#include "analysis/device/computation.h"
#include "analysis/findings/idle_losses.h"
#include "analysis/findings/kinds.h"
#include "base/units.h"
#include "trace/args.h"

namespace stepscope {

std::optional<Symptom> ObservePageableCopy(const Facts& facts) {
  const Trace& trace = facts.trace;
  LostTime lost = facts.Shared<IdleLosses>().pageable;
  const TransferSize size_of(trace);
  double bytes = 0;
  Nanos time = 0;
  for (const Work work : trace.work) {
    if (work.work_class != WorkClass::kMemcpy || !IsLargePageableCopy(trace, work.event) ||
        !facts.IsSteady(facts.StepIndex(work.event)))
      continue;
    const Interval span = trace.Span(work.event);
    lost.Add(span, facts.Shared<Places>().Of(trace.parent[work.event]),
             Share(facts.Shared<Computation>().Exposed(span), span.Length()));
    if (const auto size = size_of(work.event)) {
      bytes += static_cast<double>(*size);
      time += span.Length();
    }
  }
  if (!lost.Matters()) return std::nullopt;
  const std::string rate =
      time == 0 ? ""
                : fmt::format(" and run at {}", FormatScaled(bytes / Share(time, kSecond), "B/s"));
  return lost.Describe("Copies to or from pageable memory hold up the GPU",
                       fmt::format("They come from {}{}.", lost.NameWorst(), rate),
                       "Pin the host memory (pin_memory=True) and copy with non_blocking=True, on "
                       "a stream of its own so that the copy runs beside computation.");
}

}  // namespace stepscope
