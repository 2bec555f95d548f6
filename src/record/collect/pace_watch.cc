#include "record/collect/pace_watch.h"

#include <algorithm>
#include <utility>

#include "base/statistics.h"
#include "base/units.h"

namespace stepscope {
namespace {

constexpr std::size_t kSteadyBlocks = 5;

double RatioOfPaces(Nanos a, Nanos b) {
  return Share(std::max(a, b), std::max<Nanos>(1, std::min(a, b)));
}

}  // namespace

std::optional<Nanos> PaceWatch::SteadyPace() const {
  constexpr double kMostWobble = 1.15;
  if (medians_.size() < kSteadyBlocks) return std::nullopt;
  const Nanos pace = Median({medians_.begin(), medians_.end()});
  const bool is_steady = std::ranges::all_of(
      medians_, [&](Nanos median) { return RatioOfPaces(median, pace) <= kMostWobble; });
  return is_steady ? std::optional(pace) : std::nullopt;
}

std::optional<PaceWatch::Settled> PaceWatch::Add(const LoggedSteps& steps) {
  constexpr std::size_t kFewestInBlock = 8, kMostKept = 4096, kShown = 20;
  constexpr double kLeastChange = 1.25;
  constexpr Nanos kLeastDifference = 100 * kMicrosecond;
  if (steps.first == 0) return std::nullopt;
  block_.resize(std::min(block_rows_ + 1, kMostKept));
  block_[block_rows_++ % kMostKept] = steps.mean();
  block_time_ += steps.total;
  age_ += steps.total;
  // What lasts for seconds is news in a young job, and nothing in an old one.
  if (block_rows_ < kFewestInBlock ||
      block_time_ < std::max(least_block_time_, std::min(age_ / 100, 30 * kSecond)))
    return std::nullopt;

  const auto shown = static_cast<std::int64_t>(std::min(std::exchange(block_rows_, 0), kShown));
  block_time_ = 0;
  medians_.push_back(Median(block_));
  if (medians_.size() > kSteadyBlocks) medians_.pop_front();
  const std::optional<Nanos> pace = SteadyPace();
  if (!pace) return std::nullopt;
  if (pace_) {
    const bool has_changed = std::ranges::all_of(medians_, [&](Nanos median) {
      return RatioOfPaces(median, *pace_) >= kLeastChange &&
             std::abs(median - *pace_) >= kLeastDifference;
    });
    if (!has_changed) return std::nullopt;
    // Ever rarer, so that a job that swings cannot fill the disk.
    least_block_time_ *= 2;
  }
  return Settled{*pace, std::exchange(pace_, pace), steps.last() - shown + 1, steps.last()};
}

}  // namespace stepscope
