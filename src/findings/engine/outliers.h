#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "findings/engine/inquiry.h"

namespace stepscope {

// An outlier is above the median of its like by half of it, by this many median deviations, and by
// what cold caches or one turn of another process cost.
inline constexpr int kOutlierDeviations = 6;
inline constexpr Nanos kHiccup = 2 * kMillisecond;
inline constexpr std::size_t kFewestLikeSteps = 4;

// Sets each step's `usual`, and flags the outliers that no kind reports under its own name.
void FlagSlowSteps(Inquiry& inquiry);

// Steps are alike if these are equal. Null for one whose amount of work is unknown.
[[nodiscard]] std::optional<std::pair<Phase, std::int64_t>> LikenessOf(const Step& step);

// The slow steps, by whether they come at a fixed interval.
struct SlowSteps {
  explicit SlowSteps(const Inquiry& inquiry);

  std::int64_t period = 0;
  std::vector<const JobStep*> periodic;
  std::vector<const JobStep*> others;
};

// What slow steps add to the mean step.
[[nodiscard]] Nanos MeanExcess(const Inquiry& inquiry, std::span<const JobStep* const> slow);

// All ranks see a slow step. The one that waited least caused it.
[[nodiscard]] StepRef CulpritOf(const JobStep& slow);
[[nodiscard]] std::vector<StepRef> CulpritsOf(std::span<const JobStep* const> slow);
// That rank's steps of the same phase that are not slow.
[[nodiscard]] std::vector<StepRef> UsualStepsOf(const Inquiry& inquiry, StepRef culprit);

}  // namespace stepscope
