#pragma once

#include <cstddef>

#include "base/time.h"

namespace stepscope {

// One event or one top-level value.
inline constexpr std::size_t kMaxValueBytes = std::size_t{64} << 20;
// Arrays and objects inside one value.
inline constexpr int kMaxNesting = 64;
// About the year 2116. A time plus a base time then cannot overflow, nor can a difference.
inline constexpr Nanos kMaxTime = Nanos{1} << 62;

}  // namespace stepscope
