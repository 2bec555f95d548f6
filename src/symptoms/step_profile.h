#pragma once

#include <string>
#include <vector>

#include "facts/facts.h"

namespace stepscope {

enum class Activity : std::uint8_t {
  kHostCall,     // Self time of an operator, annotation or runtime call. The mark has no name.
  kUserCode,     // Time in a Python function of the user's, or in a library call that it makes.
  kLibraryCall,  // Of sampled stacks: the part of that in a call which is not PyTorch's own affair.
  kScope,        // All time in a Python function of the user's, or in an annotation.
  kDeviceWork,   // Computation and copies, by the operator that launched them.
  kLoading,      // All time in data loaders.
  kCompiling,    // All time in torch.compile.
  kBlocked,      // All time in runtime calls, where a host waits for its device.
};

struct TimeSpent {
  Activity activity = Activity::kHostCall;
  StringId name = 0;
  StringId caller = 0;  // For a library call, the user's function that made the longest one.
  Nanos time = 0;
  std::int64_t samples = 0;  // That the time rests on. 0 if it is exact.
};

// The few largest uses of a step's time, enough to say later why one step or rank was slower than
// the others.
using StepProfile = std::vector<TimeSpent>;

struct StepProfiles {
  static constexpr std::string_view kName = "step_profiles";
  static StepProfiles From(const Facts& facts);

  // Of outermost operators.
  struct Calls {
    std::int64_t backward = 0;
    std::int64_t others = 0;
  };

  std::vector<StepProfile> by_step;
  std::vector<Calls> calls;  // By step.
  std::vector<std::string> names;
  bool is_sampled = false;
};

}  // namespace stepscope
