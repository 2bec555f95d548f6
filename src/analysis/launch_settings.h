#pragma once

#include <optional>
#include <string_view>

#include "trace/trace.h"

namespace stepscope {

// How a kernel was launched, as far as the trace says.
struct LaunchSettings {
  // Falls back on the launch call, where ROCm gives some of them.
  static LaunchSettings Of(const Trace& trace, EventId kernel);

  std::optional<std::string_view> grid;
  std::optional<std::string_view> block;
  std::optional<std::int64_t> registers;
  std::optional<std::int64_t> shared_memory;
  std::optional<double> blocks_per_sm;
  std::optional<double> occupancy;  // 0 to 1.
};

}  // namespace stepscope
