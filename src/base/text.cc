#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/utf8.h"

namespace stepscope {
namespace {

template <typename Number>
std::optional<Number> ParseWhole(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

}  // namespace

bool ContainsAny(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return Contains(text, part); });
}

bool StartsWithAny(std::string_view text, Words prefixes) {
  // The first letter settles most without a call.
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return prefix.empty() || (text.starts_with(prefix.front()) && text.starts_with(prefix));
  });
}

bool IsAnyOf(std::string_view text, Words choices) {
  return std::ranges::find(choices, text) != choices.end();
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; (at = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::optional<std::int64_t> ParseInteger(std::string_view text) {
  return ParseWhole<std::int64_t>(text);
}

std::optional<double> ParseReal(std::string_view text) {
  const std::optional<double> value = ParseWhole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::vector<std::int64_t> IntegersIn(std::string_view text) {
  std::vector<std::int64_t> values;
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); (at = std::find_if(at, end, IsDigit)) != end;) {
    at = std::from_chars(at, end, values.emplace_back()).ptr;
  }
  return values;
}

void AppendJsonString(std::string& out, std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c < 0x7F && c != '"' && c != '\\';
  };
  out += '"';
  while (true) {
    const auto plain =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const char32_t code = TakeCodePoint(text).value_or(kReplacementCharacter);
    if (code == '"' || code == '\\') {
      out += '\\';
      out += static_cast<char>(code);
    } else if (code < 0xA0) {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      AppendUtf8(out, code);
    }
  }
  out += '"';
}

}  // namespace stepscope
