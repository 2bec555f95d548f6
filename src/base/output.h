#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace stepscope {

// Receives output piece by piece, so that a large result is never held whole.
using Output = std::function<void(std::string_view)>;

inline void FlushIfFull(std::string& buffer, const Output& output) {
  constexpr std::size_t kFull = std::size_t{128} << 10;
  if (buffer.size() < kFull) return;
  output(buffer);
  buffer.clear();
}

}  // namespace stepscope
