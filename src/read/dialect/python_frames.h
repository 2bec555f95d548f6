#pragma once

#include <string_view>

#include "base/text.h"

namespace stepscope {

// Whether the time under a Python frame is PyTorch's own affair, such as dispatching, a backward
// pass or a wait for other ranks. Saving and logging are chores that the caller chose.
[[nodiscard]] inline bool RunsTheFramework(std::string_view frame) {
  if (frame.starts_with("nn.Module: ")) return true;
  return (StartsWithAny(frame, {"torch/", "triton/"}) || Contains(frame, "/torch/")) &&
         !ContainsAny(frame, {"/serialization.py", "/tensorboard/", "/distributed/checkpoint/",
                              "/_tensor_str.py"});
}

}  // namespace stepscope
