#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace stepscope {

// Names functions as PyTorch's profiler does: without the folder from which Python imported them.
class FrameNames {
 public:
  explicit FrameNames(std::vector<std::string> import_folders);
  // Knows its script's folder, its working folder and its PYTHONPATH.
  static FrameNames Of(pid_t process);

  [[nodiscard]] std::string Name(std::string_view file, int first_line,
                                 std::string_view function) const;

 private:
  [[nodiscard]] std::string_view Shorten(std::string_view file) const;

  std::vector<std::string> folders_;  // Each ends in a slash.
};

}  // namespace stepscope
