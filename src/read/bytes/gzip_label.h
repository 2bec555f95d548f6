#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace stepscope {

// Our gzip is one member, since some tools read no more. Its text is deflated in parts that do not
// refer to each other, and a label before each gives its sizes.

inline constexpr std::string_view kBareGzipHeader{"\x1F\x8B\x08\0\0\0\0\0\0\xFF", 10};
inline constexpr std::string_view kLastDeflateBlock{"\x01\0\0\xFF\xFF", 5};

// Nine empty stored blocks. Each has five bits of padding, which other readers ignore.
struct GzipLabel {
  static constexpr std::size_t kBytes = 45;
  static constexpr std::size_t kMostText = std::size_t{256} << 10;
  static constexpr std::size_t kMostPacked = kMostText + 1024;  // For text that does not compress.

  // Null unless `bytes` begin with one of this version, and within the limits.
  static std::optional<GzipLabel> At(std::string_view bytes);
  [[nodiscard]] std::string Bytes() const;

  std::size_t packed = 0;
  std::size_t text = 0;
};

}  // namespace stepscope
