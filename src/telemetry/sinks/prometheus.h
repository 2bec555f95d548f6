#pragma once

#include "telemetry/sample.h"

namespace stepscope {

// In Prometheus's text format, version 0.0.4.
[[nodiscard]] std::string PrometheusTextOf(const Sample& sample);

}  // namespace stepscope
