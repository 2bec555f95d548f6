#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string_view>

#include "symptoms/host/host_loss.h"

namespace stepscope {

// The time that the job's own Python code takes in its PythonPauses, step after step.
struct PythonTime {
  // Each is empty if unknown.
  struct Code {
    auto operator<=>(const Code&) const = default;

    std::string_view function;  // Or without stacks, the annotation.
    std::string_view caller;
    std::string_view callee;  // The library function that it is in.
  };

  // Of the steady steps. Less is usual, and launch_bound's if the GPU waits for it.
  static constexpr double kLeastShare = 0.10;
  static constexpr std::int64_t kFewestSamples = 5;

  explicit PythonTime(const Facts& facts);

  HostLoss loss;  // Empty unless it is that large.
  // These cover the steady steps.
  std::map<Code, Nanos> by_code;
  Nanos in_element_loops = 0;
  Nanos in_autograd = 0;
  Nanos in_chores = 0;
  std::int64_t samples = 0;  // 0 unless the stacks were sampled.
  Nanos tracer_time = 0;     // What with_stack=True is taken to have added. Not in the loss.
};

// The job's own function that a thread is in. Empty if there is none.
[[nodiscard]] std::string_view OwnFunctionAt(const Facts& facts, TrackId thread, Nanos instant);

}  // namespace stepscope
