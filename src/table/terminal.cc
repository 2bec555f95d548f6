#include "table/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "base/utf8.h"

namespace stepscope {
namespace {

bool IsUnsafe(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// East Asian scripts and emoji take two columns.
std::size_t TakeWidth(std::string_view& text) {
  const char32_t code = TakeCodePoint(text).value_or(kReplacementCharacter);
  if (code >= 0x300 && code < 0x370) return 0;
  const bool wide = (code >= 0x2E80 && code < 0xA4D0) || (code >= 0xAC00 && code < 0xD7A4) ||
                    (code >= 0xFF01 && code < 0xFF61) || code >= 0x1F300;
  return wide ? 2 : 1;
}

std::string Spaces(std::string_view text, std::size_t width) {
  std::string spaces(width - std::min(width, DisplayWidth(text)), ' ');
  return spaces;
}

}  // namespace

std::string Terminal::Styled(Style style, std::string_view text) const {
  static constexpr std::array kCodes = {1, 2, 36, 33, 32};
  if (!color) return std::string(text);
  return fmt::format("\x1B[{}m{}\x1B[0m", kCodes[static_cast<std::size_t>(style)], text);
}

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const char32_t code = TakeCodePoint(text).value_or(kReplacementCharacter);
    if (code == '\n' || code == '\t') {
      printable += code == '\n' ? "\\n" : "\\t";
    } else if (IsUnsafe(code)) {
      printable += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      AppendUtf8(printable, code);
    }
  }
  return printable;
}

std::size_t DisplayWidth(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += TakeWidth(text);
  return width;
}

std::string PadRight(std::string_view text, std::size_t width) {
  return std::string(text) + Spaces(text, width);
}

std::string PadLeft(std::string_view text, std::size_t width) {
  return Spaces(text, width) += text;
}

std::string Shorten(std::string_view text, std::size_t width, double head_share) {
  std::size_t rest_width = DisplayWidth(text);
  if (rest_width <= width || width == 0) return std::string(text);
  const auto head_room = static_cast<std::size_t>(static_cast<double>(width - 1) * head_share);
  std::string_view rest = text;
  std::size_t head_width = 0;
  while (head_width + 1 < head_room) head_width += TakeWidth(rest);
  const std::string_view head = text.substr(0, text.size() - rest.size());
  for (rest_width -= head_width; head_width + 1 + rest_width > width;)
    rest_width -= TakeWidth(rest);
  return fmt::format("{}…{}", head, rest);
}

std::string Wrap(std::string_view text, std::size_t indent, std::size_t width) {
  std::string wrapped;
  std::size_t column = indent;
  for (const std::string_view word : Split(text, ' ')) {
    const std::size_t word_width = DisplayWidth(word);
    if (column > indent) {
      const bool fits = column + 1 + word_width <= width;
      wrapped += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    wrapped += word;
    column += word_width;
  }
  return wrapped += '\n';
}

std::string Bar(double share, std::size_t width) {
  static constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<std::size_t>(
      std::lround(std::clamp(share, 0.0, 1.0) * static_cast<double>(width) * 8));
  std::string bar;
  for (std::size_t i = 0; i < eighths / 8; ++i) bar += "█";
  return PadRight(bar += kEighths[eighths % 8], width);
}

}  // namespace stepscope
