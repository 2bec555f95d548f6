#pragma once

#include <string>
#include <string_view>

namespace stepscope {

// Our own gzip, in smaller parts than the writer's.
[[nodiscard]] std::string InGzipParts(std::string_view text, std::size_t part_bytes);

}  // namespace stepscope
