#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "findings/engine/inquiry.h"

namespace stepscope {

// How steps that should be alike grow. Needs the digests' StepProfiles.
struct Growth {
  static constexpr double kLeastShare = 0.10;
  static constexpr std::size_t kFewestSteps = 8;
  static constexpr double kLeastGrowth = 1.25;  // The last quarter of the steps over the first.
  // A busy host slows all operators alike, so without one that stands out it takes more.
  static constexpr double kLeastEvenGrowth = 2;

  Nanos early = 0;  // The usual step of the first quarter.
  Nanos late = 0;
  std::optional<Nanos> lost;  // Null if the steps do not grow.
  bool is_hidden = false;     // Then `late` is what the step would take on a steady machine.
};

[[nodiscard]] Growth MeasureGrowth(const Inquiry& inquiry, std::span<const JobStep* const> series);

// A machine's speed changes in jumps, and a sequence's length a little in every step.
[[nodiscard]] bool RisesEvenly(std::span<const JobStep* const> series, Nanos rise);

[[nodiscard]] Nanos MedianDuration(std::span<const JobStep* const> steps);
[[nodiscard]] std::vector<StepRef> StepsOfWorker(std::span<const JobStep* const> steps,
                                                 std::size_t worker);

}  // namespace stepscope
