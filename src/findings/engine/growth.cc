#include "findings/engine/growth.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <string_view>
#include <utility>

#include "base/statistics.h"
#include "facts/host/sampled_frames.h"
#include "findings/engine/excess.h"
#include "read/dialect/communication.h"

namespace stepscope {
namespace {

// No quarter is much faster than the one before, and the rise is far above the steps' jitter.
bool Rises(std::span<const JobStep* const> series, Nanos rise) {
  std::vector<Nanos> jumps;
  for (std::size_t index = 1; index < series.size(); ++index)
    jumps.push_back(std::abs(series[index]->duration - series[index - 1]->duration));
  const std::size_t quarter = series.size() / 4;
  for (std::size_t first = quarter; first + quarter <= series.size(); first += quarter) {
    if (MedianDuration(series.subspan(first, quarter)) + rise / 8 <
        MedianDuration(series.subspan(first - quarter, quarter)))
      return false;
  }
  return rise >= std::max(kLeastLoss, 3 * Median(std::move(jumps)));
}

// The mean time of one function or operator in each quarter of the steps.
using ByQuarter = std::array<Nanos, 4>;

// A machine whose load changes hides a rise in the steps' times, but not in one function's or
// operator's share of them: that is larger in every quarter, and doubles.
std::optional<ByQuarter> FindGrowingShare(const Inquiry& inquiry,
                                          std::span<const JobStep* const> series) {
  constexpr double kLeastRise = 0.15;
  if (series.size() < 2 * Growth::kFewestSteps) return std::nullopt;
  const std::size_t quarter = series.size() / 4;
  const auto steps_in = [&](std::size_t number) {
    return StepsOfWorker(series.subspan(series.size() - (4 - number) * quarter, quarter),
                         series.back()->steps[0].file->worker);
  };
  const Excess excess(inquiry, steps_in(3), steps_in(0));
  for (const Activity activity : {Activity::kUserCode, Activity::kHostCall}) {
    const Excess::Largest part = excess.Of(activity);
    const std::string_view name = part.name;
    if (name.empty() || NamesCollectiveCall(name) || !part.RestsOn(kFewSamples)) continue;
    ByQuarter times{};
    std::array<double, 4> shares{};
    for (std::size_t number = 0; number < shares.size(); ++number) {
      Nanos own = 0;
      Nanos all = 0;
      for (const StepRef ref : steps_in(number)) {
        const auto& profiles = ref.file->digest->Get<StepProfiles>();
        all += ref.step->span.Length();
        for (const TimeSpent& spent : profiles.by_step[ref.index()])
          own += spent.activity == activity && profiles.names[spent.name] == name ? spent.time : 0;
      }
      times[number] = own / static_cast<Nanos>(quarter);
      shares[number] = Share(own, all);
    }
    if (std::ranges::adjacent_find(shares, std::greater_equal()) == shares.end() &&
        shares[3] >= std::max(2 * shares[0], shares[0] + kLeastRise))
      return times;
  }
  return std::nullopt;
}

// The first quarter is an eighth of the way into the growth already.
Nanos ValueAtStart(Nanos first_quarter, Nanos last_quarter, Nanos least) {
  return std::max(least, first_quarter - (last_quarter - first_quarter) / 6);
}

}  // namespace

Nanos MedianDuration(std::span<const JobStep* const> steps) {
  std::vector<Nanos> durations;
  durations.reserve(steps.size());
  for (const JobStep* step : steps) durations.push_back(step->duration);
  return Median(std::move(durations));
}

std::vector<StepRef> StepsOfWorker(std::span<const JobStep* const> steps, std::size_t worker) {
  std::vector<StepRef> own;
  for (const JobStep* step : steps)
    std::ranges::copy_if(step->steps, std::back_inserter(own),
                         [&](StepRef ref) { return ref.file->worker == worker; });
  return own;
}

bool RisesEvenly(std::span<const JobStep* const> series, Nanos rise) {
  constexpr std::size_t kSixths = 6;
  const std::size_t size = series.size() / kSixths;
  if (size < 2) return false;
  std::size_t rises = 0;
  for (std::size_t part = 1; part < kSixths; ++part) {
    const Nanos more = MedianDuration(series.subspan(part * size, size)) -
                       MedianDuration(series.subspan((part - 1) * size, size));
    if (more * 3 > rise * 2) return false;
    rises += more * 20 >= rise ? 1 : 0;
  }
  return rises + 2 >= kSixths;
}

Growth MeasureGrowth(const Inquiry& inquiry, std::span<const JobStep* const> series) {
  const auto first = series.first(series.size() / 4);
  const Nanos early = MedianDuration(first);
  const Nanos late = MedianDuration(series.last(series.size() / 4));
  const auto if_large = [&](Nanos in_series) {
    const Nanos lost = in_series * std::ssize(series) / std::ssize(inquiry.job_steps);
    return Share(lost, inquiry.mean_step) >= Growth::kLeastShare ? std::optional(lost)
                                                                 : std::nullopt;
  };
  if (Share(late, early) >= Growth::kLeastGrowth && Rises(series, late - early)) {
    Mean mean;
    for (const JobStep* step : series) {
      if (!step->is_outlier) mean.Add(step->duration);
    }
    const Nanos fastest = std::ranges::min(first, {}, &JobStep::duration)->duration;
    return {early, late, if_large(mean.Rounded() - ValueAtStart(early, late, fastest))};
  }
  const std::optional<ByQuarter> own = FindGrowingShare(inquiry, series);
  if (!own) return {early, late, std::nullopt};
  const Nanos rise = own->back() - own->front();
  const Nanos at_start = ValueAtStart(own->front(), own->back(), 0);
  return {early, early + rise, if_large(std::reduce(own->begin(), own->end()) / 4 - at_start),
          true};
}

}  // namespace stepscope
