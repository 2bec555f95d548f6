#include <fmt/format.h>

#include <optional>
#include <string>

#include "base/units.h"
#include "facts/device/computation.h"
#include "findings/engine/phrases.h"
#include "symptoms/idle_losses.h"
#include "trace/args.h"

namespace stepscope::findings::pageable_copy {
namespace {

constexpr double kLeastShare = 0.05;

constexpr Measure kLost{"lost_to_copy_ns", Unit::kDuration, Combine::kPerStep};
// Of the copies whose size is known.
constexpr Measure kBytes{"copied_bytes", Unit::kBytes, Combine::kPerStep};
constexpr Measure kTime{"copying_ns", Unit::kDuration, Combine::kPerStep};

Change CopyBesideComputation(const Facts& facts) {
  const Trace& trace = facts.trace;
  Change cure(facts);
  BigVector<Interval> staging;
  for (const Work work : trace.work) {
    if (!IsLargePageableCopy(trace, work.event)) continue;
    cure.ScaleWork(work.event, 0);
    if (const EventId launch = trace.parent[work.event]; launch != kNoEvent)
      staging.push_back(trace.Span(launch));
  }
  cure.ScaleHost(IntervalSet::FromUnsorted(std::move(staging)), 0);
  cure.RemoveSyncs([&](EventId awaited) { return IsLargePageableCopy(trace, awaited); });
  return cure;
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  LostTime lost = facts.Shared<IdleLosses>().pageable;
  const TransferSize size_of(trace);
  double bytes = 0;
  Nanos time = 0;
  for (const Work work : trace.work) {
    if (work.work_class != WorkClass::kMemcpy || !IsLargePageableCopy(trace, work.event) ||
        !facts.IsSteady(facts.StepIndex(work.event)))
      continue;
    const Interval span = trace.RunSpan(work.event);
    lost.Add(span, facts.Shared<Places>().Of(trace.parent[work.event]),
             Share(facts.Shared<Computation>().Exposed(span, trace.TrackOf(work.event).device),
                   span.Length()));
    if (const auto size = size_of(work.event)) {
      bytes += static_cast<double>(*size);
      time += span.Length();
    }
  }
  if (!lost.Matters()) return std::nullopt;

  Symptom symptom = lost.ToSymptom();
  symptom.Cure(facts, CopyBesideComputation(facts));
  lost.AddPlaces(symptom.evidence, kLost);
  if (time > 0) {
    symptom.evidence.Add(kBytes, bytes);
    symptom.evidence.Add(kTime, time);
  }
  return symptom;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const std::string rate =
      evidence.Has(kTime)
          ? " and run at " +
                FormatScaled(evidence.Real(kBytes) / evidence.Real(kTime) * kSecond, "B/s")
          : "";
  return {
      fmt::format("Copies to or from pageable memory hold up the GPU for {}. They come from {}{}.",
                  Cost(finding), NamePlaces(evidence, kLost), rate),
      "Pin the host memory (pin_memory=True) and copy with non_blocking=True, on "
      "a stream of its own so that the copy runs beside computation."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "pageable_copy",
      .title = "Copies from pageable memory",
      .saving = fmt::format("Copies of pageable memory of {} or more hold up neither host nor GPU",
                            FormatDuration(kLargeCopy)),
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .word = Word,
  };
}

}  // namespace stepscope::findings::pageable_copy
