#pragma once

#include <string>
#include <utility>
#include <vector>

namespace stepscope {

// From OpenTelemetry's standard variables. Throws UsageError, without the values, which are secret.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> OtlpHeaders();

}  // namespace stepscope
