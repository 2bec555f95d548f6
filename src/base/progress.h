#pragma once

#include <atomic>
#include <cstdint>

#include "base/error.h"

namespace stepscope {

// How far a long read has come, in bytes as stored. Written by readers, polled by a display.
struct Progress {
  void Advance(std::uint64_t bytes) {
    done += bytes;
    if (is_cancelled) throw Interrupted();
  }

  std::atomic<bool> is_cancelled = false;
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> total = 0;  // 0 if unknown, as for a pipe.
};

}  // namespace stepscope
