#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

// Numbers as people read them: three significant digits and a unit.
namespace stepscope {

[[nodiscard]] std::string FormatDuration(Nanos duration);   // 12.3 ms
[[nodiscard]] std::string FormatBytes(std::int64_t bytes);  // 1.50 GiB
[[nodiscard]] std::string FormatCount(std::int64_t count);  // 1,204,331
[[nodiscard]] std::string FormatShare(double share);        // 12.3%
// With a decimal prefix: FormatScaled(2.5e9, "B/s") is "2.50 GB/s".
[[nodiscard]] std::string FormatScaled(double value, std::string_view unit);
// As in "1.5s", with the unit ns, us, ms, s, m or h. Only 0 needs none.
[[nodiscard]] std::optional<Nanos> ParseDuration(std::string_view text);

// "1 kernel", "2,000 kernels". Handles the regular English endings.
[[nodiscard]] std::string Counted(std::int64_t count, std::string_view noun);

// part / whole, or 0 if the whole is 0.
constexpr double Share(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace stepscope
