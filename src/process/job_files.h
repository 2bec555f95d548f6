#pragma once

#include <filesystem>

namespace stepscope {

inline constexpr const char* kRingLibrary = "libstepscope_record.so";

// The folder of what is loaded into jobs. Throws Error if it is missing.
[[nodiscard]] std::filesystem::path JobFiles();

}  // namespace stepscope
