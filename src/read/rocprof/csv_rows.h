#pragma once

#include <string>
#include <vector>

#include "read/rocprof/text_window.h"

namespace stepscope {

// Rows of one line each. rocprofv3 does not escape quotes, so a quote ends a field only before a
// separator, and a stray one costs no more than its line.
class CsvRows {
 public:
  explicit CsvRows(TextWindow& window) : window_(window) {}

  // False at the end.
  bool Next();
  // False if a quote stays open.
  bool Split(char separator, std::vector<std::string>& fields) const;

  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] std::int64_t number() const { return number_; }
  [[nodiscard]] bool has_line_end() const { return has_line_end_; }

 private:
  TextWindow& window_;
  std::string_view line_;
  std::int64_t number_ = 0;
  bool has_line_end_ = true;
};

}  // namespace stepscope
