#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stepscope {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

constexpr bool IsHighSurrogate(char32_t unit) { return unit >= 0xD800 && unit < 0xDC00; }
constexpr bool IsLowSurrogate(char32_t unit) { return unit >= 0xDC00 && unit < 0xE000; }
constexpr char32_t JoinSurrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

// Removes one character from the front of non-empty `text`. If that is not valid UTF-8, removes
// the longest prefix of a valid sequence, as Python and browsers do, and returns null.
std::optional<char32_t> TakeCodePoint(std::string_view& text);

// A lone surrogate becomes U+FFFD.
void AppendUtf8(std::string& out, char32_t code);

// Replaces invalid sequences with U+FFFD. Returns whether there were any.
bool MendUtf8(std::string& text);

}  // namespace stepscope
