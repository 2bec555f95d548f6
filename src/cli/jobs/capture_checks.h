#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/capture/capture.h"

namespace stepscope {

// PyTorch reports nothing on a request, so only the traces show what came of it.

// A warning for each option that left no mark.
[[nodiscard]] std::vector<std::string> UnmetOptions(const Captured& captured,
                                                    const TraceOptions& options);

// A warning for each other number of steps that a trace has. None if `wanted` is 0.
[[nodiscard]] std::vector<std::string> UnmetSteps(const Captured& captured, std::int64_t wanted);

// A step's length, if the ranks began at different multiples of `round_up` steps.
[[nodiscard]] std::optional<Nanos> StepIfRanksDiffer(const std::vector<std::string>& files,
                                                     std::int64_t round_up);

}  // namespace stepscope
