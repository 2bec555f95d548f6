#pragma once

#include <string_view>

namespace stepscope {

// The parts of "train.py(12): save". Any other name is all function.
struct FrameName {
  explicit FrameName(std::string_view frame);

  std::string_view file;
  std::string_view function;
};

// "main" from "thread 4711 (main)". Any other label stays as it is.
[[nodiscard]] std::string_view BareThreadName(std::string_view label);

// Whether a data loader makes a batch in this function, in a worker or without one.
[[nodiscard]] bool MakesBatch(std::string_view frame);
// Whether a loader's worker spends its life in it. A forked one inherits the frames around that.
[[nodiscard]] bool IsWorkerLoop(std::string_view frame);

}  // namespace stepscope
