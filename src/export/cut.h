#pragma once

#include <vector>

#include "analysis/facts.h"

namespace stepscope {

// Marks the events of the chosen steps that touch `within`, and whatever keeps them whole: a
// launch's work, that work's launch, and the calls around it.
[[nodiscard]] std::vector<bool> Cut(const Facts& facts, const Selection& steps,
                                    std::optional<Interval> within);

}  // namespace stepscope
