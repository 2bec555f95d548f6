#pragma once

#include <string>

#include "trace/trace.h"

namespace stepscope {

// The top-level members of a Kineto file other than its events, each followed by a comma.
[[nodiscard]] std::string KinetoMetadata(const Trace& trace);

}  // namespace stepscope
