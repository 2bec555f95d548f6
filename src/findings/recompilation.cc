#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/units.h"
#include "facts/host/startup.h"
#include "facts/host/threads.h"
#include "findings/engine/phrases.h"
#include "symptoms/idle_losses.h"

namespace stepscope::findings::recompilation {
namespace {

constexpr double kLeastShare = 0.02;

constexpr Measure kSteps{"steps_that_compile", Unit::kCount};
constexpr Measure kFirstStep{"first_step", Unit::kId, Combine::kMin};
constexpr Measure kLongest{"longest_compile_ns", Unit::kDuration, Combine::kMax};

std::optional<Symptom> Observe(const Facts& facts) {
  const IntervalSet compiling =
      facts.Shared<HostThreads>().TimeIn(Role::kCompile).Minus(facts.Shared<Startup>().time);
  LostTime on_host(facts);
  std::set<int> steps;
  Nanos longest = 0;
  for (const Interval span : compiling.intervals()) {
    on_host.Add(span);
    const int step = facts.StepAt(span.end - 1);
    if (step == 0 || !facts.IsSteady(step)) continue;
    steps.insert(step);
    longest = std::max(longest, span.Length());
  }
  if (steps.empty()) return std::nullopt;
  const LostTime& lost = facts.trace.work.empty() ? on_host : facts.Shared<IdleLosses>().compile;
  Symptom symptom = lost.ToSymptom();
  symptom.lost[0] = 0;
  Change cure(facts);
  cure.ScaleHost(compiling, 0);
  symptom.Cure(facts, cure);
  symptom.evidence.Add(kSteps, steps.size());
  symptom.evidence.Add(kFirstStep, facts.steps[*steps.begin()].number);
  symptom.evidence.Add(kLongest, longest);
  return symptom;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  return {
      fmt::format("torch.compile holds up the job for {}. It compiles in {} after the first, from "
                  "step {} on, for up to {} at a time.",
                  Cost(finding), Counted(evidence.Integer(kSteps), "step"),
                  evidence.Integer(kFirstStep), FormatDuration(evidence.Integer(kLongest))),
      "Run with TORCH_LOGS=recompiles to see which guard fails. Pad inputs to a few sizes or pass "
      "dynamic=True, and pass changing numbers as tensors."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "recompilation",
      .title = "Compiling again and again",
      .saving = "`torch.compile` does no work after the first step that calls compiled code",
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .claims_slow_steps_from = 1,
      .word = Word,
  };
}

}  // namespace stepscope::findings::recompilation
