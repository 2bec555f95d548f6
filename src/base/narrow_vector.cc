#include "base/narrow_vector.h"

#include "base/error.h"

namespace stepscope {

std::int32_t NarrowVector::AddWide(std::int64_t value) {
  const std::int64_t cell = kLeast - 1 - static_cast<std::int64_t>(wide_.size());
  if (cell < std::numeric_limits<std::int32_t>::min())
    throw Error("holds more than 2 billion large numbers. Record fewer steps per file.");
  wide_.push_back(value);
  return static_cast<std::int32_t>(cell);
}

}  // namespace stepscope
