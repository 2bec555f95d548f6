#pragma once

#include <vector>

#include "analysis/facts.h"

namespace stepscope {

// How one device spent the time from its first event to its last.
struct DeviceTime {
  std::int64_t device = 0;
  Interval span;
  Nanos busy = 0;
  Nanos compute = 0;  // With memsets.
  Nanos comm = 0;
  Nanos exposed_comm = 0;
  Nanos memcpy = 0;
  Nanos exposed_memcpy = 0;

  // Over the chosen steps.
  std::optional<double> utilization;
  std::optional<double> sm_efficiency;
  std::optional<double> occupancy;
  std::optional<double> matrix_core_share;
};

// For the work of the chosen steps, by device.
[[nodiscard]] std::vector<DeviceTime> MeasureDevices(const Facts& facts);

}  // namespace stepscope
