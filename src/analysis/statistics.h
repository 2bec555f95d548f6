#pragma once

#include <algorithm>
#include <vector>

#include "base/time.h"

namespace stepscope {

// Of at least one value. Between the middle two if their number is even.
[[nodiscard]] inline Nanos Median(std::vector<Nanos> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  const Nanos lower = *std::max_element(values.begin(), middle);
  return lower + (*middle - lower) / 2;
}

}  // namespace stepscope
