#pragma once

#include "base/interval_set.h"
#include "facts/facts.h"

namespace stepscope {

// When the threads that run the steps update the weights.
[[nodiscard]] IntervalSet TimeInOptimizer(const Facts& facts);

}  // namespace stepscope
