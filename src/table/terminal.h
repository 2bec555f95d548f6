#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stepscope {

enum class Style : std::uint8_t { kBold, kDim, kAccent, kWarning, kGood };

// Where text for people goes.
struct Terminal {
  std::size_t width = 120;
  bool color = false;

  [[nodiscard]] std::string Styled(Style style, std::string_view text) const;
};

// Spells out control characters and direction overrides, so that text from a trace cannot command
// a terminal or disguise itself.
[[nodiscard]] std::string Printable(std::string_view text);

// The rest take printable text and count columns, not bytes.
[[nodiscard]] std::size_t DisplayWidth(std::string_view text);
[[nodiscard]] std::string PadRight(std::string_view text, std::size_t width);
[[nodiscard]] std::string PadLeft(std::string_view text, std::size_t width);
// Replaces the middle with an ellipsis, keeping `head_share` of the room for the beginning.
[[nodiscard]] std::string Shorten(std::string_view text, std::size_t width,
                                  double head_share = 0.6);
// Breaks at spaces. The first line is taken to start at `indent` too; every line ends in a newline.
[[nodiscard]] std::string Wrap(std::string_view text, std::size_t indent, std::size_t width);
// In eighths of a column.
[[nodiscard]] std::string Bar(double share, std::size_t width);

}  // namespace stepscope
