#pragma once

#include <cstddef>
#include <string_view>

namespace stepscope {

inline constexpr std::size_t kNotFound = std::string_view::npos;
inline constexpr std::string_view kSpace = " \n\r\t";

}  // namespace stepscope
