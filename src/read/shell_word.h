#pragma once

#include <algorithm>
#include <cctype>
#include <string>

namespace stepscope {

// Any text as one word of a command that the user is told to run.
inline std::string ShellQuoted(const std::string& word) {
  const bool is_plain = std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '_' || c == '-';
  });
  if (is_plain) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

// Likewise a path, which must not pass for a flag.
inline std::string AsShellWord(const std::string& path) {
  return ShellQuoted(path.starts_with('-') ? "./" + path : path);
}

}  // namespace stepscope
