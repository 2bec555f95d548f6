#pragma once

#include <atomic>
#include <cstdint>

namespace stepscope {

// How far a long read has come, in bytes as stored. Written by readers, polled by a display.
struct Progress {
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> total = 0;  // 0 if unknown, as for a pipe.
};

}  // namespace stepscope
