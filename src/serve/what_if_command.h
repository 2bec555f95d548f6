#pragma once

#include <optional>
#include <string>

#include "run/run.h"

namespace stepscope {

// The shell command that gives the same prediction. `steps` spells the query's steps.
// Null if no flags make its choice of traces, or if a word has a control character.
[[nodiscard]] std::optional<std::string> WhatIfCommand(const Run& run, const Query& query,
                                                       const std::string& steps);

}  // namespace stepscope
