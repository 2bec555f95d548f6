#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stepscope {

// A GzipLabel and the deflated `text`, which is within the label's limit.
[[nodiscard]] std::string GzipPart(std::string_view text);

// Follows the text of all parts, in order.
class GzipEnding {
 public:
  void Add(std::string_view text);
  // What comes after the last part.
  [[nodiscard]] std::string Bytes() const;

 private:
  std::uint32_t checksum_ = 0;
  std::uint32_t size_ = 0;  // It wraps around.
};

}  // namespace stepscope
