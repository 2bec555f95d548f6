#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "process/descriptor.h"
#include "record/segment.h"

namespace stepscope {

// Our side of stepscope_profiler.py, which has PyTorch's own profiler trace a few steps.
class DeviceTraces {
 public:
  explicit DeviceTraces(const std::string& folder);

  // The value of STEPSCOPE_TORCH_PROFILER: "MODE REQUESTS FOLDER".
  [[nodiscard]] std::string Setting(const std::string& mode) const;
  // For a trace soon after that step. Processes that have a source for their device ignore it.
  void Ask(Word step) const;
  // The folder of the latest trace since we began.
  [[nodiscard]] std::optional<std::string> Latest() const;

 private:
  std::filesystem::path folder_;
  std::filesystem::file_time_type earlier_;
  Descriptor requests_;  // Memory without a name, which holds the step that was last asked for.
};

}  // namespace stepscope
