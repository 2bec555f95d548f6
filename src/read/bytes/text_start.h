#pragma once

#include <algorithm>
#include <string_view>

namespace stepscope {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// For text whose leading white space has a meaning.
constexpr std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

// A file's first bytes without white space and byte order marks, of which the last may be cut off.
constexpr std::string_view FromFirstContent(std::string_view head) {
  return head.substr(std::min(head.find_first_not_of("\xEF\xBB\xBF \n\t\r"), head.size()));
}

}  // namespace stepscope
