#pragma once

#include <string>
#include <string_view>

#include "analysis/digest.h"

namespace stepscope {

// A digest on its way from one process to another of the same build. Not for storing.
[[nodiscard]] std::string DigestToBytes(const Digest& digest);

// Throws Error if the bytes are damaged or come from another version.
[[nodiscard]] Digest DigestFromBytes(std::string_view bytes);

}  // namespace stepscope
