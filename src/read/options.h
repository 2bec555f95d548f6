#pragma once

#include <cstddef>
#include <cstdint>

#include "base/progress.h"

namespace stepscope {

// The slower paths exist so that tests can hold the fast one against them.
enum class ScanPath : std::uint8_t { kFastest, kPortable, kParserOnly };

// None of these changes a result.
struct ReadOptions {
  int threads = 1;
  std::size_t block_bytes = std::size_t{256} << 10;  // Stays in a core's second-level cache.
  ScanPath path = ScanPath::kFastest;
  Progress* progress = nullptr;
};

}  // namespace stepscope
