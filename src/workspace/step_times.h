#pragma once

#include <cstdint>
#include <vector>

#include "base/time.h"

namespace stepscope {

// How long a run's steps took.
struct StepStatistics {
  // Of at least one step.
  [[nodiscard]] static StepStatistics Of(std::vector<Nanos> durations);

  std::int64_t count = 0;
  Nanos mean = 0;
  Nanos median = 0;
  Nanos p99 = 0;
  Nanos spread = 0;  // Between the quartiles.
  Nanos jitter = 0;  // The narrowest range that holds half the steps. Periodic work leaves it be.
  double deviation = 0;
  Nanos mean_without_slowest = 0;
};

// How one figure differs between two runs, and whether chance explains it.
struct StepChange {
  enum Verdict : std::uint8_t { kNoise, kOneStep, kReal };

  double share = 0;  // Of the first run's figure.
  Nanos noise = 0;
  Verdict verdict = kNoise;
};

[[nodiscard]] StepChange MedianChange(const StepStatistics& before, const StepStatistics& after);
[[nodiscard]] StepChange MeanChange(const StepStatistics& before, const StepStatistics& after);

}  // namespace stepscope
