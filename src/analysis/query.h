#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/selection.h"
#include "base/time.h"

namespace stepscope {

// What the user chose to look at. Everything here can change a number.
struct Query {
  Selection ranks;
  Selection steps;
  std::vector<std::string> group_by;
  std::string step_marker;           // The event that marks steps, in place of ProfilerStep.
  std::string gpu;                   // The part whose peak rates to use, in place of the trace's.
  std::optional<double> peak_flops;  // Per second, for every precision.
  std::optional<double> peak_bandwidth;  // Bytes per second.
  bool omits_args = false;  // From the events table, where they take most of the memory.
  Selection workers;
  Selection windows;
  // On the file's own clock.
  std::optional<Interval> within;  // Only the events that start in it.
  std::optional<Nanos> memory_at;  // In place of the peak.

  [[nodiscard]] bool GroupsBy(std::string_view grouping) const {
    return std::ranges::find(group_by, grouping) != group_by.end();
  }
};

}  // namespace stepscope
