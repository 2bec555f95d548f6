#pragma once

#include "base/interval_set.h"
#include "facts/facts.h"

namespace stepscope {

// When a thread is in an autograd Function or in the backward pass, but in no operator that
// computes. Only its stack tells whether the job's Python runs then, or autograd's C++.
[[nodiscard]] IntervalSet PausesInAutograd(const Facts& facts, TrackId thread, Nanos least);

}  // namespace stepscope
