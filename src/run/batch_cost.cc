#include "run/batch_cost.h"

#include <map>
#include <utility>
#include <vector>

#include "base/statistics.h"

namespace stepscope {
namespace {

constexpr double kLeastSizeRatio = 1.25;
constexpr std::size_t kLeastPairs = 3;
constexpr double kMostError = 0.15;

struct Sample {
  double size = 0;
  double time = 0;
};

// In order of size. Ranks that take a step together are one sample.
std::vector<Sample> SamplesOf(std::span<const StepRef> steps,
                              std::optional<std::int64_t> Step::*size) {
  std::map<std::pair<std::int64_t, std::size_t>, Mean> times;
  for (const StepRef ref : steps) {
    const std::int64_t own = (ref.step->*size).value_or(0);
    if (own > 0 && ref.step->span.Length() > 0)
      times[{own, ref.job_step()}].Add(ref.step->span.Length());
  }
  std::vector<Sample> samples;
  samples.reserve(times.size());
  for (const auto& [key, time] : times)
    samples.push_back({static_cast<double>(key.first), time.value()});
  return samples;
}

double MiddleValue(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

template <typename Figure>
double MiddleOf(std::span<const Sample> samples, Figure figure) {
  std::vector<double> values(samples.size());
  std::ranges::transform(samples, values.begin(), figure);
  return MiddleValue(std::move(values));
}

}  // namespace

std::optional<BatchCost> FitBatchCost(std::span<const StepRef> steps,
                                      std::optional<std::int64_t> Step::*size) {
  const std::vector<Sample> samples = SamplesOf(steps, size);
  // Each sample of the smaller half pairs with its like in the larger half.
  const std::size_t reach = (samples.size() + 1) / 2;
  std::vector<double> slopes;
  std::vector<Sample> paired;
  for (std::size_t index = 0; index + reach < samples.size(); ++index) {
    const Sample small = samples[index];
    const Sample large = samples[index + reach];
    if (large.size < kLeastSizeRatio * small.size) continue;
    slopes.push_back((large.time - small.time) / (large.size - small.size));
    paired.insert(paired.end(), {small, large});
  }
  if (slopes.size() < kLeastPairs) return std::nullopt;

  double each = std::max(0.0, MiddleValue(std::move(slopes)));
  double fixed = MiddleOf(samples, [&](Sample sample) { return sample.time - each * sample.size; });
  if (fixed < 0) {
    fixed = 0;
    each = MiddleOf(samples, [](Sample sample) { return sample.time / sample.size; });
  }
  const double error = MiddleOf(paired, [&](Sample sample) {
    return std::abs(fixed + each * sample.size - sample.time) / sample.time;
  });
  if (error > kMostError) return std::nullopt;
  return BatchCost{std::llround(fixed), std::llround(each)};
}

}  // namespace stepscope
