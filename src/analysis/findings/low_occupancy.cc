#include <fmt/format.h>

#include "analysis/device/launch_settings.h"
#include "analysis/findings/kinds.h"
#include "trace/kernel_name.h"

namespace stepscope {

std::optional<Symptom> ObserveLowOccupancy(const Facts& facts) {
  // A shorter kernel's time is mostly fixed cost, which more blocks would not cut.
  constexpr Nanos kShortest = 20 * kMicrosecond;
  constexpr double kMostBlocks = 0.75;
  const Trace& trace = facts.trace;
  const auto& traits = facts.Shared<KernelTraits>();
  LostTime lost(facts);
  std::map<std::string_view, double> blocks_by_name;
  // Small kernels that run side by side fill the device together, so only time alone counts.
  EventId running = kNoEvent;
  Nanos alone_since = 0;
  const auto count_until = [&](Nanos time) {
    if (running == kNoEvent || trace.duration[running] < kShortest) return;
    const double blocks = traits(running).blocks_per_sm.value_or(1);
    const Interval alone{alone_since, std::min(time, trace.End(running))};
    if (blocks <= 0 || blocks > kMostBlocks || alone.Length() <= 0) return;
    lost.Add(alone, {trace.Name(running), ""}, 1 - blocks);
    blocks_by_name[trace.Name(running)] = std::max(blocks, blocks_by_name[trace.Name(running)]);
  };
  for (const Work work : trace.work) {
    if (work.work_class != WorkClass::kCompute) continue;
    const Interval span = trace.Span(work.event);
    count_until(span.start);
    const Nanos busy_until = running == kNoEvent ? span.start : trace.End(running);
    alone_since = std::max({alone_since, span.start, std::min(span.end, busy_until)});
    if (span.end >= busy_until) running = work.event;
  }
  count_until(trace.info.span.end);
  if (!lost.Matters()) return std::nullopt;
  const std::string_view worst = lost.Worst().place.op;
  return lost.Describe(
      "Kernels that are too small to fill the GPU hold it up",
      fmt::format("The costliest is {}, whose blocks reach at most {:.0f}% of the multiprocessors. "
                  "The cost is an estimate, taking time to fall in proportion.",
                  ShortKernelName(worst), 100 * blocks_by_name[worst]),
      "Give these kernels more parallel work: raise the batch size, batch or fuse the small "
      "operators, or run independent ones on separate streams. "
      "The kernels table names their operators.");
}

}  // namespace stepscope
