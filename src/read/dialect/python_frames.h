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

// From "thread 4711 (MainThread)" to "MainThread".
[[nodiscard]] inline std::string_view BareThreadName(std::string_view label) {
  const std::size_t open = label.find(" (");
  if (!label.starts_with("thread ") || open == std::string_view::npos || !label.ends_with(')'))
    return label;
  return label.substr(open + 2, label.size() - open - 3);
}

}  // namespace stepscope
