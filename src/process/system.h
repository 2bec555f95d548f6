#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/time.h"

namespace stepscope {

// Tells the user something that is no failure. May be called from any thread.
using Say = std::function<void(const std::string&)>;

[[nodiscard]] Nanos WallClock();  // Since 1970.
[[nodiscard]] Nanos SteadyClock();
[[nodiscard]] Nanos ThreadProcessorTime();
void Sleep(Nanos duration);
// For good, so that it takes a core only when the job leaves one.
void LowerThreadPriority();

[[nodiscard]] std::string HostName();
[[nodiscard]] std::string RandomHex(int digits);
// Empty if it is not set.
[[nodiscard]] std::string Variable(const char* name);

// The first megabyte of a file, such as one under /proc or /sys. Null if it cannot be read.
[[nodiscard]] std::optional<std::string> ReadSmallFile(const std::string& path);

}  // namespace stepscope
