#pragma once

#include <string_view>

namespace stepscope {

// The viewer's bundle. The build writes their definitions from web/.
[[nodiscard]] std::string_view PageScript();
[[nodiscard]] std::string_view PageStyle();

}  // namespace stepscope
