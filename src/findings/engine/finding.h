#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/run.h"
#include "symptoms/job_kind.h"
#include "symptoms/symptom.h"

namespace stepscope {

class Inquiry;
struct FindingKind;

// Less than this per step is within the profiler's own overhead.
inline constexpr Nanos kLeastLoss = 100 * kMicrosecond;

// For a cure that shortens both kernels and the host's work: the part of its symptom's loss in
// which the GPU is idle. The rest is in kernels.
inline constexpr Measure kIdleWithin{"gpu_idle_ns", Unit::kDuration, Combine::kPerStep};

struct Finding {
  [[nodiscard]] double Share() const {
    return step_time == 0 ? 0
                          : static_cast<double>(lost.value_or(0)) / static_cast<double>(step_time);
  }

  StepRef step;    // The rank and step to look at.
  Interval where;  // On that file's clock.
  std::size_t ranks = 1;
  std::optional<Nanos> lost;  // Per step.
  Nanos step_time = 0;        // The mean step; for a loss within one rank, that rank's.
  Evidence evidence;
  // What it costs in all the steps together, which ranks it. By default, `lost` in each.
  std::optional<Nanos> weight;
  // Filled in by Diagnose.
  const FindingKind* kind = nullptr;
  JobKind job;
  Phase phase = Phase::kUnknown;  // Of the steps that were judged. Training includes accumulating.
  bool has_other_phases = false;
};

struct Wording {
  std::string message;
  std::string advice;
};

// All there is to know about one kind of finding. Each is in the file of its name, and has a line
// in registry.cc.
struct FindingKind {
  std::string_view name;
  std::string_view title;
  // For the manual, in Markdown: what lost_ns is, and from when it is reported.
  std::string saving;
  std::string threshold;

  // For a kind that one trace can show. It is a finding on the ranks that lose `least_share` of
  // their mean step to it, or on any that show it if that is 0.
  std::optional<Symptom> (*observe)(const Facts&) = nullptr;
  double least_share = 0;
  // Kinds that have the first claim on its symptom's loss. It then saves at most what they leave.
  // One that saves computation claims only the GPU's idle time: see kIdleWithin.
  std::vector<std::string_view> comes_after;
  // If it explains at least this many slow steps, they are reported as this. 0 for never.
  int claims_slow_steps_from = 0;
  // If its cure also frees the host, which launch_bound accounts for.
  bool saves_at_most_its_loss = false;

  // For any other kind. It may ask the inquiry anything, but cannot see other findings.
  std::optional<Finding> (*judge)(const Inquiry&) = nullptr;
  PartSpecs needs;
  bool saves_computation = false;  // For the budget: its cure shortens kernels, rather than waits.
  bool stops_job = false;          // Then it comes before those that cost time.
  // For one that can set the job's pace: the share of a step that other cures can win meanwhile.
  double (*leaves_to_others)(const Finding&) = nullptr;
  bool helps_pace_setter = false;  // Its cure speeds up such a one too, so it is never held back.

  // From the finding alone, and never from a trace.
  Wording (*word)(const Finding&) = nullptr;
};

}  // namespace stepscope
