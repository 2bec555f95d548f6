#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/units.h"
#include "findings/engine/difference.h"
#include "findings/engine/excess.h"
#include "findings/engine/inquiry.h"
#include "findings/engine/outliers.h"
#include "findings/engine/phrases.h"
#include "symptoms/core_sharing.h"

namespace stepscope::findings::slow_step {
namespace {

constexpr double kLeastShare = 0.01;
constexpr Nanos kLongestStumble = 50 * kMillisecond;
// Without a GPU, what a shared machine's own unsteadiness can cost.
constexpr double kMostShareByChance = 0.10;
constexpr int kMostSlowdownByChance = 3;

constexpr Measure kSlowest{"slowest_step_ns"};
constexpr Measure kUsual{"median_step_ns"};
constexpr Measure kSlowSteps{"slow_steps", Unit::kCount};
constexpr Measure kRanks{"ranks_in_step", Unit::kCount};
constexpr Measure kUsualSteps{"usual_steps_compared", Unit::kCount};

// The same work on a rank that had to wait for a core. Naming the operator that happened to be
// running would blame the wrong thing.
bool LackedACore(const JobStep* slow) {
  constexpr double kSameWork = 1.5;
  const auto usual = static_cast<double>(slow->usual);
  const auto duration = static_cast<double>(slow->duration);
  return std::ranges::any_of(slow->steps, [&](StepRef ref) {
    const auto& sharing = ref.file->digest->Get<CoreSharing>();
    if (sharing.queued.empty()) return false;
    const auto queued = static_cast<double>(sharing.queued[ref.index()]);
    return 2 * (queued - usual * sharing.usual_share) >= duration - usual &&
           duration - queued <= kSameWork * usual * (1 - sharing.usual_share);
  });
}

// DDP rebuilds its buckets in the second step, and memory is still fresh.
bool IsStillWarmingUp(const JobStep* slow) {
  const StepRef ref = slow->steps[0];
  return ref.index() == 1 && ref.file->digest->steps[0].span.Length() > slow->duration;
}

// Any machine stumbles now and then, and nobody could find out why.
bool IsAStumble(const JobStep* slow) {
  return slow->duration < 2 * slow->usual && slow->duration - slow->usual < kLongestStumble;
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  std::vector<const JobStep*> slow = inquiry.Shared<SlowSteps>().others;
  std::erase_if(slow, LackedACore);
  std::erase_if(slow, IsStillWarmingUp);
  if (slow.size() == 1 && IsAStumble(slow[0])) return std::nullopt;
  const Nanos lost = MeanExcess(inquiry, slow);
  if (Share(lost, inquiry.mean_step) < kLeastShare) return std::nullopt;

  const JobStep& slowest =
      *std::ranges::max(slow, {}, [](const JobStep* step) { return step->duration - step->usual; });
  const Nanos usual = slowest.usual;
  const StepRef culprit = CulpritOf(slowest);
  const std::vector<StepRef> others = UsualStepsOf(inquiry, culprit);
  const auto is_like_a_slower_core = [&] {
    return slowest.duration < kMostSlowdownByChance * usual && !others.empty() &&
           Excess(inquiry, {&culprit, 1}, others)
               .IsLikeASlowerCore(usual, slowest.duration - usual);
  };
  if (culprit.step->device_events == 0 && Share(lost, inquiry.mean_step) < kMostShareByChance &&
      (std::ranges::all_of(slow, IsAStumble) || is_like_a_slower_core()))
    return std::nullopt;

  Finding finding{culprit, culprit.step->span, 1, lost, inquiry.mean_step};
  finding.evidence.Add(kSlowest, slowest.duration);
  finding.evidence.Add(kUsual, usual);
  finding.evidence.Add(kSlowSteps, slow.size());
  finding.evidence.Add(kRanks, slowest.steps.size());
  finding.evidence.Add(kUsualSteps, others.size());
  if (!others.empty())
    AddDifference(inquiry, finding.evidence, {&culprit, 1}, others, slowest.duration - usual);
  return finding;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const Wording difference = evidence.Integer(kUsualSteps) == 0
                                 ? Wording{"", "Record more steps of this rank."}
                                 : DescribeDifference(evidence);
  const std::int64_t other_slow_steps = evidence.Integer(kSlowSteps) - 1;
  return {
      fmt::format(
          "Step {} takes {} against the usual {}{}. {} {}, that is {}.", finding.step.step->number,
          FormatDuration(evidence.Integer(kSlowest)), FormatDuration(evidence.Integer(kUsual)),
          evidence.Integer(kRanks) > 1 ? ", because of " + finding.step.file->info().Label() : "",
          difference.message,
          other_slow_steps > 0 ? fmt::format("With {} and over all steps",
                                             Counted(other_slow_steps, "other slow step"))
                               : "Over all steps",
          Cost(finding)),
      difference.advice};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "slow_step",
      .title = "Some steps are much slower",
      .saving = "The outliers' excess over the median step, spread over all steps",
      .threshold = fmt::format(
          "{} of the step, among at least {} of a phase and size. An outlier "
          "is above the median by half "
          "of it, by {} median deviations and by {}. A lone one also doubles the step, or adds {}. "
          "Without a GPU, {} if none does, or if all operators slow alike and less than {} times.",
          Percent(kLeastShare), kFewestLikeSteps, kOutlierDeviations, FormatDuration(kHiccup),
          FormatDuration(kLongestStumble), Percent(kMostShareByChance), kMostSlowdownByChance),
      .judge = Judge,
      .needs = {PartSpec::Of<StepProfiles>(), PartSpec::Of<CoreSharing>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::slow_step
