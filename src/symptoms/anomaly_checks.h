#pragma once

#include <cstdint>

#include "base/interval_set.h"
#include "facts/facts.h"

namespace stepscope {

// Autograd's anomaly mode looks for NaN in each gradient, and waits for the answer.
struct AnomalyChecks {
  explicit AnomalyChecks(const Facts& facts);

  IntervalSet time;        // On the host.
  std::int64_t count = 0;  // In the steady steps.
};

}  // namespace stepscope
