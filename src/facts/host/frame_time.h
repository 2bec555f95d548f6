#pragma once

#include <span>
#include <string_view>

#include "base/interval_set.h"
#include "trace/trace.h"

namespace stepscope {

// When any of the threads is in a Python function with such a name. Sampled frames' edges err as
// much to one side as to the other.
[[nodiscard]] IntervalSet TimeInFrames(const Trace& trace, std::span<const TrackId> threads,
                                       bool (*is_wanted)(std::string_view));

}  // namespace stepscope
