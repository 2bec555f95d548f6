#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stepscope {

// Reading the kernel's files. Whatever is absent or malformed is null or empty.

[[nodiscard]] std::string TextOf(const std::string& path);  // Trimmed.
[[nodiscard]] std::optional<double> NumberOf(const std::string& path);
// With "2" before "10".
[[nodiscard]] std::vector<std::string> NamesIn(const std::string& folder);
[[nodiscard]] bool Exists(const std::string& path);

// The words of a line.
class Fields {
 public:
  explicit Fields(std::string_view line);

  [[nodiscard]] std::string_view Text(std::size_t index) const;
  [[nodiscard]] std::optional<double> Number(std::size_t index) const;

 private:
  std::vector<std::string_view> words_;
};

// The number that follows `key` on the line that begins with it.
[[nodiscard]] std::optional<double> NumberNamed(std::string_view text, std::string_view key);

[[nodiscard]] inline std::optional<double> Times(std::optional<double> value, double factor) {
  return value ? std::optional(*value * factor) : std::nullopt;
}
// Unlike multiplying by 0.01, this keeps decimals short.
[[nodiscard]] inline std::optional<double> Over(std::optional<double> value, double divisor) {
  return value ? std::optional(*value / divisor) : std::nullopt;
}

}  // namespace stepscope
