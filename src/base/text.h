#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stepscope {

using Words = std::initializer_list<std::string_view>;

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
[[nodiscard]] bool ContainsAny(std::string_view text, Words parts);
[[nodiscard]] bool StartsWithAny(std::string_view text, Words prefixes);
[[nodiscard]] bool IsAnyOf(std::string_view text, Words choices);

[[nodiscard]] std::string Lowercase(std::string_view text);
[[nodiscard]] std::string_view Trim(std::string_view text);
[[nodiscard]] std::vector<std::string_view> Split(std::string_view text, char separator);
[[nodiscard]] std::string Join(const std::vector<std::string>& parts, std::string_view separator);

// Null unless the whole text is one such number.
[[nodiscard]] std::optional<std::int64_t> ParseInteger(std::string_view text);
[[nodiscard]] std::optional<double> ParseReal(std::string_view text);
// Every run of digits, as in "[128, 1, 1]".
[[nodiscard]] std::vector<std::int64_t> IntegersIn(std::string_view text);

// Appends `text` as a JSON string. Invalid UTF-8 becomes U+FFFD.
void AppendJsonString(std::string& out, std::string_view text);

}  // namespace stepscope
