#pragma once

#include <string>
#include <vector>

#include "analysis/run.h"

namespace stepscope {

// Less than this per step is within the profiler's own overhead.
constexpr Nanos kLeastLoss = 100 * kMicrosecond;

struct Finding {
  std::string_view kind;
  StepRef step;    // The rank and step to look at.
  Interval where;  // In that file's clock.
  std::size_t ranks = 1;
  std::optional<Nanos> lost;  // Per step.
  double share = 0;           // Of the mean step; for a symptom, of its rank's.
  std::string message;
  std::string advice;
};

// What stopped the job, and then the costliest first.
[[nodiscard]] std::vector<Finding> Diagnose(const Run& run, const Query& query);

// One steady step, on all the ranks that have it.
struct Round {
  std::vector<StepRef> steps;
  Nanos duration = 0;    // Their median.
  bool is_slow = false;  // An outlier, which only slow_step accounts for.
};

// What the kinds that look across ranks or steps have to go on. Each is in the file of its name.
struct Rounds {
  // "1.20 ms per step (12.0%)", of `step` or else of the mean.
  [[nodiscard]] std::string Cost(Nanos lost, std::optional<Nanos> step = {}) const;

  std::vector<Round> all;
  Nanos mean_step = 0;
};

// These two need no whole step.
std::optional<Finding> FindCrash(const Run& run);
std::optional<Finding> FindHang(const Run& run);
// Also flags the slow rounds.
std::optional<Finding> FindSlowStep(Rounds& rounds);
std::optional<Finding> FindStraggler(const Rounds& rounds);
std::optional<Finding> FindExposedComm(const Run& run, const Rounds& rounds);

}  // namespace stepscope
