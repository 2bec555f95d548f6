#include "findings/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "base/units.h"
#include "findings/engine/merge_symptoms.h"
#include "findings/registry.h"
#include "symptoms/startup_time.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

constexpr Measure kSteadySteps{"steady_steps", Unit::kCount};
// Its subject is the finding that sets the pace.
constexpr Measure kWonMeanwhile{"won_meanwhile_ns"};

// Those with a fair part of the time, the largest first. At least one, though it may have no steps.
std::vector<Phase> PhasesToJudge(const StepsByPhase& phases) {
  constexpr Nanos kLeastOneIn = 10;
  std::multimap<Nanos, Phase, std::greater<>> by_time;
  Nanos total = 0;
  for (const auto& [phase, steps] : phases) {
    Nanos time = 0;
    for (const JobStep& step : steps) time += step.duration;
    if (phase == Phase::kCapture) continue;
    by_time.emplace(time, phase);
    total += time;
  }
  std::vector<Phase> judged;
  for (const auto& [time, phase] : by_time) {
    if (time * kLeastOneIn >= total) judged.push_back(phase);
  }
  if (judged.empty()) judged.push_back(Phase::kUnknown);
  return judged;
}

// A kind is reported once, for the phase in which it costs most.
void KeepCostlier(std::vector<Finding>& findings, Finding finding) {
  const auto known = std::ranges::find(findings, finding.kind, &Finding::kind);
  if (known == findings.end()) {
    findings.push_back(std::move(finding));
  } else if (finding.weight > known->weight) {
    *known = std::move(finding);
  }
}

// Ranks the others by what they can win while one finding sets the pace. Says if that is any less.
bool HoldBack(std::vector<Finding>& findings, const Finding& limit) {
  const double share = limit.kind->leaves_to_others(limit);
  const Nanos most = std::llround(share * static_cast<double>(limit.step_time));
  bool holds_any = false;
  for (Finding& other : findings) {
    if (share >= 1 || &other == &limit || other.phase != limit.phase ||
        other.lost.value_or(0) <= most || other.kind->helps_pace_setter)
      continue;
    other.weight = std::llround(static_cast<double>(other.weight.value_or(0)) *
                                Share(most, other.lost.value_or(0)));
    other.evidence.Add(kWonMeanwhile, most, limit.kind->name);
    holds_any = true;
  }
  return holds_any;
}

// One that can set the pace may cost nothing yet, and still leave other cures little to win.
std::optional<Finding> BelowItsThreshold(FindingKind kind, const Inquiry& inquiry) {
  kind.least_share = 0;
  return MergeSymptoms(kind, inquiry);
}

}  // namespace

PartSpecs DiagnosisParts() {
  PartSpecs parts = {PartSpec::Of<ReplayGraph>(), PartSpec::Of<StartupTime>(),
                     PartSpec::Of<JobKind>()};
  for (const FindingKind& kind : FindingKinds()) {
    std::ranges::copy(kind.needs, std::back_inserter(parts));
    if (kind.observe != nullptr)
      parts.push_back(PartSpec::Of<std::optional<Symptom>>(kind.name, kind.observe));
  }
  return parts;
}

std::vector<Finding> Diagnose(const Run& run, const Query& query) {
  const StepsByPhase phases = GatherSteadySteps(run, query);
  JobKind job;
  for (const RunFile& file : run.files) job.Merge(file.digest->Get<JobKind>());

  const Memo of_run;
  std::vector<Finding> findings;
  std::vector<Finding> next_limits;
  for (const Phase phase : PhasesToJudge(phases)) {
    const Inquiry inquiry(run, query, phases, phase, of_run);
    for (const FindingKind& kind : FindingKinds()) {
      if (!kind.stops_job && !run.files.empty() && IsCollectiveDump(run.files[0].info())) continue;
      std::optional<Finding> finding =
          kind.judge != nullptr ? kind.judge(inquiry) : MergeSymptoms(kind, inquiry);
      const bool is_next_limit = !finding && kind.leaves_to_others != nullptr;
      if (is_next_limit) finding = BelowItsThreshold(kind, inquiry);
      if (!finding) continue;
      finding->kind = &kind;
      finding->job = job;
      finding->phase = phase;
      finding->has_other_phases = phases.size() > 1;
      if (finding->lost && !finding->weight)
        finding->weight = *finding->lost * std::ssize(inquiry.job_steps);
      if (finding->lost && finding->step.step->source != StepSource::kWholeTrace)
        finding->evidence.Add(kSteadySteps, inquiry.job_steps.size());
      KeepCostlier(is_next_limit ? next_limits : findings, std::move(*finding));
    }
  }
  for (const Finding& finding : findings) {
    if (finding.kind->leaves_to_others != nullptr) HoldBack(findings, finding);
  }
  for (Finding& limit : next_limits) {
    if (std::ranges::count(findings, limit.kind, &Finding::kind) == 0 && HoldBack(findings, limit))
      findings.push_back(std::move(limit));
  }
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::pair(finding.kind->stops_job, finding.weight);
  });
  return findings;
}

Wording Describe(const Finding& finding) {
  Wording wording = finding.kind->word(finding);
  if (finding.evidence.Integer(kSteadySteps) == 1)
    wording.message += " This rests on a single step.";
  if (finding.evidence.Has(kWonMeanwhile))
    wording.message += fmt::format(" Until {} is cured, at most {} of that can be won.",
                                   finding.evidence.Top(kWonMeanwhile).subject,
                                   FormatDuration(finding.evidence.Integer(kWonMeanwhile)));
  return wording;
}

}  // namespace stepscope
