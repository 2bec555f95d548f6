#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/units.h"
#include "facts/host/frame_time.h"
#include "findings/engine/phrases.h"
#include "read/dialect/python_frames.h"
#include "symptoms/anomaly_checks.h"
#include "symptoms/lost_time.h"

namespace stepscope::findings::anomaly_detection {
namespace {

constexpr double kLeastShare = 0.03;

constexpr Measure kChecks{"checks", Unit::kNumber, Combine::kPerStep};
constexpr Measure kHasStacks{"has_stacks", Unit::kFlag};

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& checks = facts.Shared<AnomalyChecks>();
  if (checks.count == 0) return std::nullopt;
  const TrackId thread = facts.steps[0].thread;
  const IntervalSet on_host = checks.time.Union(TimeInFrames(trace, {&thread, 1}, FormatsTheStack));
  LostTime lost(facts);
  for (const Interval span : on_host.intervals()) lost.Add(span);

  const auto is_for_a_check = [&](EventId work) {
    const EventId launch = trace.parent[work];
    return launch != kNoEvent && checks.time.LengthWithin(trace.Span(launch)) > 0;
  };
  Change cure(facts);
  cure.ScaleHost(on_host, 0);
  cure.RemoveSyncs(is_for_a_check);
  for (const Work work : trace.work) {
    if (is_for_a_check(work.event)) cure.ScaleWork(work.event, 0);
  }
  Symptom symptom = lost.ToSymptom();
  symptom.Cure(facts, cure);
  symptom.evidence.Add(kChecks, checks.count);
  symptom.evidence.Add(kHasStacks, !trace.tracks[thread].frames.empty());
  return symptom;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  return {fmt::format("Autograd's anomaly detection is on, and costs {}. It checks {} for NaN {}, "
                      "and notes Python's stack for each operator{}.",
                      Cost(finding),
                      Counted(std::max<std::int64_t>(1, evidence.Integer(kChecks)), "gradient"),
                      PerStep(finding),
                      evidence.Integer(kHasStacks) != 0
                          ? ""
                          : ". The trace has no stacks, so that part is not counted"),
          "It is meant for debugging. Remove torch.autograd.set_detect_anomaly(True) or "
          "detect_anomaly(), or the trainer's option of that name."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "anomaly_detection",
      .title = "Autograd's anomaly detection is on",
      .saving = "No gradient is checked for NaN, and no operator notes Python's stack",
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .word = Word,
  };
}

}  // namespace stepscope::findings::anomaly_detection
