#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"
#include "findings/engine/difference.h"
#include "findings/engine/lateness.h"
#include "findings/engine/phrases.h"

namespace stepscope::findings::straggler {
namespace {

std::optional<Finding> Judge(const Inquiry& inquiry) {
  return inquiry.Shared<Lateness>().Explain(Lateness::Cause::kStraggler);
}

Wording Word(const Finding& finding) {
  const Wording difference = DescribeDifference(finding.evidence);
  const std::string when = InHowManySteps(finding.evidence);
  const std::string company =
      finding.ranks > 1
          ? fmt::format(" The ranks table shows {} nearly as late.",
                        Counted(static_cast<std::int64_t>(finding.ranks) - 1, "other"))
          : "";
  return {fmt::format("The other ranks wait for {} for {}. {}{}{}",
                      finding.step.file->info().Label(), Cost(finding),
                      when.empty() ? "" : "It is late" + when + ". ", difference.message, company),
          difference.advice};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "straggler",
      .title = "One rank holds up the others",
      .saving = "The rank has no more to do than the median of its peers",
      .threshold =
          fmt::format("{} of the step; {} with under {} steps, or if it is late in only some",
                      Percent(Lateness::kLeastShare), Percent(Lateness::kLeastShareIfUnsteady),
                      Lateness::kFewSteps),
      .judge = Judge,
      .needs = {PartSpec::Of<StepProfiles>(), PartSpec::Of<InputSizes>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::straggler
