#pragma once

#include <algorithm>
#include <cctype>
#include <string>

namespace stepscope {

// A path as one word of a command that the user is told to run.
inline std::string AsShellWord(const std::string& path) {
  const bool is_plain = std::ranges::all_of(path, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '_' || c == '-';
  });
  std::string word = path.starts_with('-') ? "./" + path : path;
  if (is_plain) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace stepscope
