#include "serve/request.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace stepscope {
namespace {

std::size_t ToIndex(const std::string& name, const std::string& text, std::size_t limit) {
  const std::int64_t number = ParseInteger(text).value_or(-1);
  if (number < 0 || static_cast<std::size_t>(number) >= limit)
    throw UsageError(
        fmt::format("\"{}\" must be a whole number under {}, not \"{}\". If the traces have "
                    "changed, reload the page.",
                    name, limit, text));
  return number;
}

}  // namespace

std::string Parameters::Text(const std::string& name) const {
  const auto value = values_.find(name);
  return value == values_.end() ? "" : value->second;
}

std::vector<std::string> Parameters::List(const std::string& name) const {
  const std::string text = Text(name);
  if (text.empty()) return {};
  const std::vector<std::string_view> items = Split(text, ',');
  return {items.begin(), items.end()};
}

std::optional<std::int64_t> Parameters::Instant(const std::string& name) const {
  constexpr double kFarthest = 2e18;
  const std::string text = Text(name);
  if (text.empty()) return std::nullopt;
  const std::optional<double> number = ParseReal(text);
  if (!number || !(std::abs(*number) < kFarthest))
    throw UsageError(fmt::format("\"{}\" must be nanoseconds, not \"{}\".", name, text));
  return ParseInteger(text).value_or(std::llround(*number));
}

std::size_t Parameters::Index(const std::string& name, std::size_t limit,
                              std::optional<std::size_t> otherwise) const {
  return otherwise && Text(name).empty() ? *otherwise : ToIndex(name, Text(name), limit);
}

std::vector<std::size_t> Parameters::Indices(const std::string& name, std::size_t limit) const {
  constexpr std::size_t kMost = 256;
  std::vector<std::size_t> indices;
  for (const std::string& item : List(name)) indices.push_back(ToIndex(name, item, limit));
  if (indices.size() > kMost)
    throw UsageError(fmt::format("Ask for at most {} {} at once.", kMost, name));
  return indices;
}

std::string Parameters::Key(Words ignored) const {
  std::string key;
  for (const auto& [name, value] : values_) {
    if (!IsAnyOf(name, ignored))
      key += fmt::format("{}:{}={}:{}", name.size(), name, value.size(), value);
  }
  return key;
}

}  // namespace stepscope
