#pragma once

#include "base/interval_set.h"
#include "trace/trace.h"

namespace stepscope {

// When a thread goes through tensors on the host one element at a time, as in `if scores[i] > 0`
// or `mask[i] = 1`. Such operators compute next to nothing, and their number depends on the data.
[[nodiscard]] IntervalSet FindElementLoops(const Trace& trace, const Track& thread);

}  // namespace stepscope
