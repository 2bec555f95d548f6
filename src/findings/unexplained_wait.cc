#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "findings/engine/lateness.h"
#include "findings/engine/phrases.h"
#include "findings/engine/pipeline.h"

namespace stepscope::findings::unexplained_wait {
namespace {

constexpr double kLeastShare = 0.20;

constexpr Measure kWait{"wait_ns"};
constexpr Measure kUnmatched{"in_unmatched_transfers_ns"};

Nanos InUnmatchedTransfers(StepRef ref) {
  const Digest& digest = *ref.file->digest;
  const std::vector<Collective>& all = digest.collectives.all;
  Nanos time = 0;
  for (auto own = std::ranges::lower_bound(all, ref.step->host.start, {}, &Collective::issued);
       own != all.end() && own->issued < ref.step->host.end; ++own) {
    if (own->is_timed && digest.collectives.shapes[own->shape].IsPointToPoint() &&
        !ref.file->matches->collectives[own - all.begin()].wait)
      time += own->exposed;
  }
  return std::min(time, digest.Get<ReplayGraph>().steps[ref.index()].in_transfers);
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  Mean wait;
  Mean unmatched;
  std::pair<Nanos, StepRef> longest;
  for (const JobStep& job_step : inquiry.job_steps) {
    for (const StepRef ref : job_step.steps) {
      const Nanos unknown = job_step.is_slow ? 0 : InUnmatchedTransfers(ref);
      const Nanos own =
          job_step.is_slow ? 0 : std::min(ref.wait().value_or(0) + unknown, ref.step->exposed_comm);
      wait.Add(own);
      unmatched.Add(unknown);
      if (own > longest.first) longest = {own, ref};
    }
  }
  if (Share(wait.Rounded(), inquiry.mean_step) < kLeastShare) return std::nullopt;
  // Cures that share work out, or halve a bubble, win back half of the wait that they explain.
  const auto& lateness = inquiry.Shared<Lateness>();
  const auto& pipeline = inquiry.Shared<Pipeline>();
  const Nanos explained = 2 * ((lateness.cause == Lateness::Cause::kNone ? 0 : lateness.lost) +
                               pipeline.evening_saves + pipeline.bubble_saves);
  const Nanos rest = wait.Rounded() - explained;
  if (rest < kLeastLoss || Share(rest, inquiry.mean_step) < kLeastShare) return std::nullopt;

  Finding finding{.step = longest.second,
                  .where = longest.second.step->span,
                  .ranks = inquiry.run.workers,
                  .step_time = inquiry.mean_step};
  finding.evidence.Add(kWait, wait.Rounded());
  finding.evidence.Add(kUnmatched, unmatched.Rounded());
  return finding;
}

Wording Word(const Finding& finding) {
  const Nanos wait = finding.evidence.Integer(kWait);
  const bool is_unmatched = finding.evidence.Integer(kUnmatched) * 2 > wait;
  return {
      fmt::format("Ranks wait for each other for {} {} ({}), {} the longest. {}",
                  FormatDuration(wait), PerStep(finding),
                  FormatShare(Share(wait, finding.step_time)), finding.step.file->info().Label(),
                  is_unmatched ? "The other ends of their sends and receives were not found, so "
                                 "the cause is unknown."
                               : "No rank's extra work in the recorded steps accounts for it."),
      is_unmatched ? "Record the same steps on all ranks, with shapes."
                   : "The job_path table shows what they wait for. Record more steps, in case a "
                     "rank fell behind before the first."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "unexplained_wait",
      .title = "Ranks wait for each other",
      .saving = "Null",
      .threshold =
          fmt::format("{} of the step, beyond what other findings explain", Percent(kLeastShare)),
      .judge = Judge,
      .needs = {PartSpec::Of<InputSizes>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::unexplained_wait
