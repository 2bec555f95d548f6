#pragma once

#include <string>
#include <string_view>

namespace stepscope {

// For parsers that take only a path. Replaces the file in a temporary folder, which goes at the
// exit, and returns its path.
std::string WriteScratchFile(std::string_view name, std::string_view bytes);

}  // namespace stepscope
