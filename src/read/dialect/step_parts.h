#pragma once

#include <optional>
#include <string_view>

#include "trace/step_log.h"

namespace stepscope {

// The main part of a step that a call on the host is, if its name alone tells.
[[nodiscard]] std::optional<StepPart> StepPartNamed(std::string_view name);

}  // namespace stepscope
