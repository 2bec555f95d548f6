#pragma once

#include "process/descriptor.h"
#include "process/system.h"
#include "telemetry/sample.h"

namespace stepscope {

// Appends a line for each device, with counters as rates.
class JsonLines {
 public:
  // "-" is standard output. Throws Error.
  JsonLines(const std::string& path, Say say);

  // Drops the lines that cannot be written at once, and says so the first time.
  void Write(const Sample& sample);

 private:
  // Returns what went wrong, or nothing.
  std::string WriteLine(std::string line);

  std::string name_;
  Descriptor file_;
  Say say_;
  bool has_complained_ = false;
  bool is_mid_line_ = false;
};

}  // namespace stepscope
