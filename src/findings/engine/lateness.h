#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "findings/engine/inquiry.h"
#include "symptoms/input_sizes.h"

namespace stepscope {

// Whether ranks that should have the same work hold each other up, and in which way. At most one of
// four kinds reports it. Needs the digests' InputSizes, StepProfiles and CoreSharing.
struct Lateness {
  enum class Cause : std::uint8_t { kNone, kStraggler, kRotating, kImbalance, kCollecting };

  static constexpr double kLeastShare = 0.05;
  // With few steps, or a rank that is late in only some, chance explains more.
  static constexpr double kLeastShareIfUnsteady = 0.10;
  static constexpr std::size_t kFewSteps = 3;

  explicit Lateness(const Inquiry& inquiry);

  // The part of a step's own lost time that the finding accounts for.
  [[nodiscard]] Nanos CountedIn(StepRef step) const;
  // Its place and saving, and in how many steps a rank is late.
  [[nodiscard]] Finding ToFinding() const;
  // The same with what the late steps spend more time on. Null unless the cause is `wanted`.
  [[nodiscard]] std::optional<Finding> Explain(Cause wanted) const;

  Cause cause = Cause::kNone;
  Nanos lost = 0;
  std::vector<StepRef> late;     // The latest rank's, in each job step that has one.
  std::vector<StepRef> on_time;  // A typical peer of each.
  Nanos excess = 0;              // Their mean.
  std::size_t ranks = 0;         // That are late.
  // For an imbalance: an operator of the latest step and of its peer, if shapes were recorded.
  const InputSizes::Sample* larger = nullptr;
  const InputSizes::Sample* smaller = nullptr;
  std::size_t example = 0;  // In `late`.

 private:
  void FindLateSteps(Nanos (*measure)(const ByLoad<Nanos>&));
  [[nodiscard]] bool HasLargerInputs();
  [[nodiscard]] bool GrowsInBothPasses() const;
  [[nodiscard]] bool ComputesMoreOnHost() const;
  [[nodiscard]] bool IsWithinJitter(bool counts_operators) const;
  [[nodiscard]] bool IsOnlyASlowerCore(bool is_steady) const;
  [[nodiscard]] bool NarrowToPauses();
  void Judge(bool is_rotating);

  const Inquiry& inquiry_;
  const Workloads& workloads_;
  std::vector<bool> is_late_;  // By worker.
};

// Such as " in 3 of 8 steps". Empty if it is so in all.
[[nodiscard]] std::string InHowManySteps(const Evidence& evidence);

}  // namespace stepscope
