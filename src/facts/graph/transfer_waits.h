#pragma once

#include "base/interval_set.h"
#include "facts/facts.h"

namespace stepscope {

// When sends and receives hold the rank up.
[[nodiscard]] IntervalSet TimeInTransfers(const Facts& facts);

}  // namespace stepscope
