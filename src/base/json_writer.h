#pragma once

#include <fmt/format.h>

#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace stepscope {

// Builds JSON text, minding the commas. Values go into the open array, or after a Key.
class JsonWriter {
 public:
  JsonWriter& Open(char bracket) {
    Separate();
    text_ += bracket;
    needs_comma_ = false;
    return *this;
  }
  JsonWriter& Close(char bracket) {
    text_ += bracket;
    needs_comma_ = true;
    return *this;
  }
  JsonWriter& Key(std::string_view key) {
    Value(key).text_ += ':';
    needs_comma_ = false;
    return *this;
  }

  JsonWriter& Raw(std::string_view json) {
    Separate();
    text_ += json;
    return *this;
  }
  JsonWriter& Value(std::string_view text) {
    Separate();
    AppendJsonString(text_, text);
    return *this;
  }
  template <std::integral Integer>
  JsonWriter& Value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      return Raw(number ? "true" : "false");
    } else {
      const fmt::format_int digits(number);
      return Raw({digits.data(), digits.size()});
    }
  }
  JsonWriter& Value(double number) {
    return Raw(std::isfinite(number) ? fmt::format("{}", number) : "null");
  }
  template <typename T>
  JsonWriter& Value(const std::optional<T>& value) {
    return value ? Value(*value) : Raw("null");
  }

  template <typename T>
  JsonWriter& Member(std::string_view key, const T& value) {
    return Key(key).Value(value);
  }
  // A member that is an array, with `write` called for each item.
  template <typename Items, typename Write>
  JsonWriter& List(std::string_view key, const Items& items, Write write) {
    Key(key).Open('[');
    for (const auto& item : items) write(item);
    return Close(']');
  }
  template <typename Items>
  JsonWriter& List(std::string_view key, const Items& items) {
    return List(key, items, [this](const auto& item) { this->Value(item); });
  }

  [[nodiscard]] std::string Take() { return std::move(text_); }

 private:
  void Separate() {
    if (needs_comma_) text_ += ',';
    needs_comma_ = true;
  }

  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace stepscope
