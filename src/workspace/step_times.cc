#include "workspace/step_times.h"

#include "base/quantile.h"
#include "base/statistics.h"
#include "base/units.h"

namespace stepscope {
namespace {

Nanos NarrowestHalf(const std::vector<Nanos>& sorted) {
  const std::size_t reach = (sorted.size() - 1) / 2;
  Nanos narrowest = sorted.back() - sorted.front();
  for (std::size_t first = 0; first + reach < sorted.size(); ++first)
    narrowest = std::min(narrowest, sorted[first + reach] - sorted[first]);
  return narrowest;
}

}  // namespace

StepStatistics StepStatistics::Of(std::vector<Nanos> durations) {
  std::ranges::sort(durations);
  Mean all;
  Mean without_slowest;
  for (const Nanos duration : durations) {
    without_slowest = all;
    all.Add(duration);
  }
  const bool is_single = all.count() == 1;
  return {.count = all.count(),
          .mean = all.Rounded(),
          .median = Median(durations),
          .p99 = std::llround(Quantile(durations, 0.99)),
          .spread = std::llround(Quantile(durations, 0.75) - Quantile(durations, 0.25)),
          .jitter = NarrowestHalf(durations),
          .deviation = is_single ? 0 : all.StandardError() * std::sqrt(all.count()),
          .mean_without_slowest = (is_single ? all : without_slowest).Rounded()};
}

StepChange MedianChange(const StepStatistics& before, const StepStatistics& after) {
  const Nanos change = after.median - before.median;
  const Nanos noise = before.spread + after.spread;
  return {Share(change, before.median), noise,
          std::abs(change) > noise ? StepChange::kReal : StepChange::kNoise};
}

StepChange MeanChange(const StepStatistics& before, const StepStatistics& after) {
  const StepStatistics& fast = before.mean <= after.mean ? before : after;
  const StepStatistics& slow = before.mean <= after.mean ? after : before;
  // Only the faster run says how steps vary: new periodic work or drift would pass for noise.
  const double error = fast.deviation * std::sqrt(1 / static_cast<double>(fast.count) +
                                                  1 / static_cast<double>(slow.count));
  // Many steps shrink that error, but not the difference between two healthy runs, which goes with
  // the spread. Jitter stands in where frequent periodic work widens the quartiles.
  Nanos least = 3 * std::min(fast.spread, 2 * fast.jitter);
  constexpr std::int64_t kEnoughToShowSpread = 5;
  if (fast.count < kEnoughToShowSpread) least = std::max(least, 2 * slow.jitter);
  const Nanos noise = std::max<Nanos>(std::llround(3 * error), least);
  StepChange change{Share(after.mean - before.mean, before.mean), noise};
  if (slow.mean - fast.mean <= noise) return change;
  // Any machine stalls now and then, so one step counts only if it doubles the run's time.
  const Nanos remainder = slow.mean_without_slowest - fast.mean_without_slowest;
  const bool recurs = remainder > std::min(noise, (slow.mean - fast.mean) / 2);
  change.verdict = recurs || slow.mean >= 2 * fast.mean ? StepChange::kReal : StepChange::kOneStep;
  return change;
}

}  // namespace stepscope
