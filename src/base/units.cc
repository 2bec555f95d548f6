#include "base/units.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/text.h"

namespace stepscope {
namespace {

std::string Scale(double value, double base, Words prefixes, std::string_view unit) {
  if (value != 0 && std::abs(value) < 0.1)
    return fmt::format("{:.3g} {}{}", value, *prefixes.begin(), unit);
  const std::string_view* prefix = prefixes.begin();
  for (; std::abs(value) >= 999.5 && prefix + 1 != prefixes.end(); ++prefix) value /= base;
  const bool whole = prefix == prefixes.begin() && value == std::round(value);
  const int decimals = whole || std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}{}", value, decimals, *prefix, unit);
}

}  // namespace

std::string FormatDuration(Nanos duration) {
  if (duration == 0) return "0";
  return Scale(static_cast<double>(duration), 1000, {"n", "µ", "m", ""}, "s");
}

std::string FormatBytes(std::int64_t bytes) {
  return Scale(static_cast<double>(bytes), 1024, {"", "Ki", "Mi", "Gi", "Ti", "Pi"}, "B");
}

std::string FormatScaled(double value, std::string_view unit) {
  return Scale(value, 1000, {"", "k", "M", "G", "T", "P", "E"}, unit);
}

std::string FormatCount(std::int64_t count) {
  std::string text = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t at = text.size(); at > sign + 3;) text.insert(at -= 3, ",");
  return text;
}

std::string FormatShare(double share) { return fmt::format("{:.1f}%", share * 100); }

std::string Counted(std::int64_t count, std::string_view noun) {
  std::string text = fmt::format("{} {}", FormatCount(count), noun);
  if (count == 1) return text;
  if (noun.ends_with('y') && !noun.ends_with("ay")) return text.replace(text.size() - 1, 1, "ies");
  return text + (noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s");
}

std::optional<Nanos> ParseDuration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Nanos>, 7> kUnits = {{{"ns", 1},
                                                                         {"us", kMicrosecond},
                                                                         {"µs", kMicrosecond},
                                                                         {"ms", kMillisecond},
                                                                         {"s", kSecond},
                                                                         {"m", 60 * kSecond},
                                                                         {"h", 3600 * kSecond}}};
  if (text == "0") return 0;
  for (const auto& [name, size] : kUnits) {
    if (!text.ends_with(name)) continue;
    const double time = ParseReal(Trim(text.substr(0, text.size() - name.size()))).value_or(-1) *
                        static_cast<double>(size);
    return time >= 0 && time < 1e18 ? std::optional(std::llround(time)) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace stepscope
