#pragma once

#include <optional>
#include <string>

#include "findings/engine/job_ending.h"

namespace stepscope {

// A dump does not say when or why it was taken, so a hang rests on what the ranks' entries show.
[[nodiscard]] std::optional<Finding> JudgeDumpedHang(const JobEnding& ending);
[[nodiscard]] Wording WordDumpedHang(const Finding& finding);

}  // namespace stepscope
