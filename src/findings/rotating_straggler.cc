#include <fmt/format.h>

#include <cstdint>
#include <optional>

#include "base/units.h"
#include "findings/engine/difference.h"
#include "findings/engine/lateness.h"
#include "findings/engine/phrases.h"

namespace stepscope::findings::rotating_straggler {
namespace {

std::optional<Finding> Judge(const Inquiry& inquiry) {
  return inquiry.Shared<Lateness>().Explain(Lateness::Cause::kRotating);
}

Wording Word(const Finding& finding) {
  const Wording difference = DescribeDifference(finding.evidence);
  return {
      fmt::format(
          "{} take turns at being late{}, and the others wait for {}. In step {} it is {}. {}",
          Counted(static_cast<std::int64_t>(finding.ranks), "rank"),
          InHowManySteps(finding.evidence), Cost(finding), finding.step.step->number,
          finding.step.file->info().Label(), difference.message),
      difference.advice +
          " Work that every rank must do now and then costs least if all do it in the same step."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "rotating_straggler",
      .title = "Ranks take turns at being late",
      .saving = "No rank has more to do in any step than the median of its peers",
      .threshold = Percent(Lateness::kLeastShareIfUnsteady),
      .judge = Judge,
      .needs = {PartSpec::Of<StepProfiles>(), PartSpec::Of<InputSizes>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::rotating_straggler
