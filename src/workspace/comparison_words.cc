#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "workspace/comparison.h"

namespace stepscope {
namespace {

std::string DescribeChange(Nanos before, Nanos after) {
  return fmt::format("from {} to {}: {:+.1f}%", FormatDuration(before), FormatDuration(after),
                     100 * Share(after - before, before));
}

std::string DescribeNoise(const StepChange& change) {
  const std::string noise = FormatDuration(change.noise);
  if (change.verdict == StepChange::kOneStep) return "owing to a single step, which may be chance";
  return fmt::format("{} the noise of {}",
                     change.verdict == StepChange::kReal ? "beyond" : "within", noise);
}

std::string DescribeTimes(const PhaseTimes& before, const PhaseTimes& after) {
  const auto noise = [&](const StepChange& change) {
    return std::min(before.count, after.count) < 2 ? "with too few steps to tell noise"
                                                   : DescribeNoise(change);
  };
  std::string text =
      fmt::format("median step went {}, {}. The mean went {}, {}. The tail (p99) went {}.",
                  DescribeChange(before.median, after.median), noise(MedianChange(before, after)),
                  DescribeChange(before.mean, after.mean), noise(MeanChange(before, after)),
                  DescribeChange(before.p99, after.p99));
  constexpr double kOtherBatch = 0.1;
  if (before.tokens && after.tokens &&
      std::abs(Share(*after.tokens - *before.tokens, *before.tokens)) > kOtherBatch)
    text += fmt::format(" The work differs: the median batch went from {} to {}.",
                        FormatCount(*before.tokens), Counted(*after.tokens, "token"));
  return text;
}

// The start of a sentence about these steps, up to its "the".
std::string Opening(const PhaseTimes& before, const PhaseTimes& after) {
  if (before.phase == after.phase)
    return before.phase.empty() ? "The" : fmt::format("In {}, the", before.phase);
  return fmt::format("From {} to {}, the", before.phase.empty() ? "no known phase" : before.phase,
                     after.phase.empty() ? "no known phase" : after.phase);
}

void AddGrowth(const PhaseTimes& before, const PhaseTimes& after, double share,
               std::vector<std::string>& phases) {
  std::vector<std::string> growths;
  for (const auto& [name, change] :
       {std::pair("median", MedianChange(before, after)), {"mean", MeanChange(before, after)}}) {
    if (change.verdict == StepChange::kReal && change.share > share)
      growths.push_back(fmt::format("{} step grew by {:.1f}%", name, 100 * change.share));
  }
  if (!growths.empty()) phases.push_back(Opening(before, after) + ' ' + Join(growths, " and the "));
}

}  // namespace

std::string Comparison::GrowthOver(double share) const {
  std::vector<std::string> phases;
  AddGrowth(before, after, share, phases);
  for (const auto& [old_times, new_times] : other_phases)
    AddGrowth(old_times, new_times, share, phases);
  return Join(phases, ". ");
}

std::string Comparison::Headline() const {
  std::string text = !has_common_phase && before.phase != after.phase
                         ? "The runs have no phase in common, so all their steps are compared. "
                         : "";
  text += fmt::format("{} {} Rows give {} self time per step, over {} before and {} after.",
                      Opening(before, after), DescribeTimes(before, after), measure,
                      Counted(before.count, "step"), after.count);
  for (const auto& [old_times, new_times] : other_phases)
    text +=
        fmt::format("\n{} {}", Opening(old_times, new_times), DescribeTimes(old_times, new_times));
  return text;
}

}  // namespace stepscope
