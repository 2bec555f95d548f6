#pragma once

#include <string_view>

namespace stepscope {

[[nodiscard]] std::string_view Version();

}  // namespace stepscope
