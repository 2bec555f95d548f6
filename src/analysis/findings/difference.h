#pragma once

#include <span>
#include <string>

#include "analysis/run.h"

namespace stepscope {

struct Difference {
  std::string evidence;  // A sentence whose subject is "It".
  std::string advice;
};

// What some steps spent more time on than others did, given that they were `delay` slower.
[[nodiscard]] Difference ExplainDifference(std::span<const StepRef> slow,
                                           std::span<const StepRef> usual, Nanos delay);

}  // namespace stepscope
