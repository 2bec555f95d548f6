#pragma once

#include "trace/trace.h"

namespace stepscope {

// What a Python stack means to the job's author.
struct OwnFrame {
  EventId frame = kNoEvent;    // The innermost function of the job's own.
  EventId callee = kNoEvent;   // The library call that it is in.
  bool is_frameworks = false;  // That call is PyTorch's own affair, and no chore of the job's.
};

[[nodiscard]] OwnFrame OwnFrameAround(const Trace& trace, EventId leaf);

}  // namespace stepscope
