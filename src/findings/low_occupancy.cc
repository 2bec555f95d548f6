#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"
#include "facts/device/launch_settings.h"
#include "findings/engine/phrases.h"
#include "read/dialect/kernel_name.h"
#include "symptoms/lost_time.h"

namespace stepscope::findings::low_occupancy {
namespace {

constexpr double kLeastShare = 0.10;
// A shorter kernel's time is mostly fixed cost, which more blocks would not cut.
constexpr Nanos kShortest = 20 * kMicrosecond;
constexpr double kMostBlocks = 0.75;  // Per multiprocessor.

constexpr Measure kLost{"lost_in_kernel_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kBlocks{"blocks_per_sm", Unit::kNumber, Combine::kMax};

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& traits = facts.Shared<KernelTraits>();
  LostTime lost(facts);
  std::map<std::string_view, double> blocks_by_name;
  std::map<EventId, double> unused;
  // Small kernels that run side by side fill the device together, so only time alone counts.
  EventId running = kNoEvent;
  Nanos alone_since = 0;
  const auto count_until = [&](Nanos time) {
    if (running == kNoEvent || trace.RunSpan(running).Length() < kShortest) return;
    const double blocks = traits(running).blocks_per_sm.value_or(1);
    const Interval alone{alone_since, std::min(time, trace.End(running))};
    if (blocks <= 0 || blocks > kMostBlocks || alone.Length() <= 0) return;
    lost.Add(alone, {trace.Name(running), ""}, 1 - blocks);
    unused[running] += (1 - blocks) * static_cast<double>(alone.Length());
    blocks_by_name[trace.Name(running)] = std::max(blocks, blocks_by_name[trace.Name(running)]);
  };
  for (const Work work : trace.work) {
    if (work.work_class != WorkClass::kCompute) continue;
    const Interval span = trace.RunSpan(work.event);
    count_until(span.start);
    const Nanos busy_until = running == kNoEvent ? span.start : trace.End(running);
    alone_since = std::max({alone_since, span.start, std::min(span.end, busy_until)});
    if (span.end >= busy_until) running = work.event;
  }
  count_until(trace.info.span.end);
  if (!lost.Matters()) return std::nullopt;

  Symptom symptom = lost.ToSymptom();
  Change cure(facts);
  for (const auto& [kernel, time] : unused)
    cure.ScaleWork(kernel, 1 - time / static_cast<double>(trace.RunSpan(kernel).Length()));
  symptom.Cure(facts, cure);
  lost.AddPlaces(symptom.evidence, kLost);
  for (const Evidence::Item& kernel : symptom.evidence.Of(kLost)) {
    if (kernel.subject != kOtherPlaces)
      symptom.evidence.Add(kBlocks, blocks_by_name[kernel.subject], kernel.subject);
  }
  return symptom;
}

Wording Word(const Finding& finding) {
  const std::string worst = WorstPlace(finding.evidence, kLost);
  double blocks = 0;
  for (const Evidence::Item& kernel : finding.evidence.Of(kBlocks)) {
    if (kernel.subject == worst) blocks = kernel.value;
  }
  return {fmt::format("Kernels that are too small to fill the GPU hold it up for {}. The costliest "
                      "is {}, whose blocks reach at most {:.0f}% of the multiprocessors. The cost "
                      "is an estimate, taking time to fall in proportion.",
                      Cost(finding), ShortKernelName(worst), 100 * blocks),
          "Give these kernels more parallel work: raise the batch size, batch or fuse the small "
          "operators, or run independent ones on separate streams. The kernels table names their "
          "operators."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "low_occupancy",
      .title = "Kernels fill only part of the GPU",
      .saving = fmt::format("An estimate: a kernel of {} or more with blocks for at most {} of the "
                            "multiprocessors fills them all while it runs alone",
                            FormatDuration(kShortest), Percent(kMostBlocks)),
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .saves_computation = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::low_occupancy
