#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace stepscope::python {

// The line of each instruction of a code object.
class LineTable {
 public:
  LineTable() = default;
  // From co_linetable, which may hold anything.
  LineTable(std::string_view bytes, int first_line, size_t minor);

  // `instruction` counts units of two bytes. 0 if it has no line.
  [[nodiscard]] int LineOf(int64_t instruction) const;

 private:
  struct Run {
    int64_t end = 0;
    int line = 0;
  };

  void DecodePairs(std::string_view bytes, int64_t line);
  void DecodeLocations(std::string_view bytes, int64_t line);
  void Append(int64_t instructions, int64_t line);

  std::vector<Run> runs_;
};

}  // namespace stepscope::python
