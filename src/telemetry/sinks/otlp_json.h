#pragma once

#include "telemetry/sample.h"

namespace stepscope {

// An ExportMetricsServiceRequest in OTLP's JSON encoding.
[[nodiscard]] std::string OtlpJsonOf(const Sample& sample);

}  // namespace stepscope
