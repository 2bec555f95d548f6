#pragma once

namespace stepscope {

// ASCII only, whatever the locale.
constexpr bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool IsLower(char c) { return c >= 'a' && c <= 'z'; }

}  // namespace stepscope
