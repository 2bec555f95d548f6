#include <fmt/format.h>

#include <numeric>
#include <optional>
#include <string>

#include "base/units.h"
#include "findings/engine/lateness.h"
#include "findings/engine/phrases.h"
#include "symptoms/core_sharing.h"
#include "symptoms/step_profile.h"

namespace stepscope::findings::imbalance {
namespace {

// Their subject is the rank, and their detail the operator.
constexpr Measure kLarger{"larger_input", Unit::kNumber};
constexpr Measure kSmaller{"smaller_input", Unit::kNumber};
constexpr Measure kExtra{"extra_work_ns"};

void AddInput(Evidence& evidence, const Measure& measure, StepRef step,
              const InputSizes::Sample& sample) {
  evidence.Add(measure,
               std::accumulate(sample.dims.begin(), sample.dims.end(), 1.0, std::multiplies()),
               fmt::format("{} has [{}]", step.file->info().Label(), fmt::join(sample.dims, ", ")),
               sample.op);
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  const auto& lateness = inquiry.Shared<Lateness>();
  if (lateness.cause != Lateness::Cause::kImbalance) return std::nullopt;
  Finding finding = lateness.ToFinding();
  finding.evidence.Add(kExtra, lateness.excess);
  if (lateness.larger != nullptr) {
    AddInput(finding.evidence, kLarger, finding.step, *lateness.larger);
    AddInput(finding.evidence, kSmaller, lateness.on_time[lateness.example], *lateness.smaller);
  }
  return finding;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const bool has_sizes = evidence.Has(kLarger);
  const std::string sign =
      has_sizes ? fmt::format("In step {}, {} where {}, going into {}.", finding.step.step->number,
                              evidence.Top(kLarger).subject, evidence.Top(kSmaller).subject,
                              evidence.Top(kLarger).detail)
                : fmt::format(
                      "In step {} it is {}. Its forward and backward passes grow together, which "
                      "points to longer inputs.",
                      finding.step.step->number, finding.step.file->info().Label());
  return {
      fmt::format("The ranks' work is uneven{}: the busiest computes {} longer than a typical one. "
                  "{} Sharing it out would save {}.",
                  InHowManySteps(evidence), FormatDuration(evidence.Integer(kExtra)), sign,
                  Cost(finding)),
      std::string("Give the ranks equal work in each step: batch samples of similar length, pack "
                  "sequences, or deal them out by their cost and not by their number.") +
          (has_sizes ? ""
                     : " Record shapes to see the sizes. If they are equal, compare the ranks' "
                       "threads and clocks.")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "imbalance",
      .title = "Ranks have inputs of different sizes",
      .saving = "In each step, the ranks of a stage share their work evenly",
      .threshold = fmt::format("{}; {} without shapes", Percent(Lateness::kLeastShare),
                               Percent(Lateness::kLeastShareIfUnsteady)),
      .judge = Judge,
      .needs = {PartSpec::Of<InputSizes>(), PartSpec::Of<StepProfiles>(),
                PartSpec::Of<CoreSharing>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::imbalance
