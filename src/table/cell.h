#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace stepscope {

// One value of a table, or null for what is unknown. Does not own its text. The constructors are
// implicit so that a row reads as a plain list.
class Cell {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Cell() = default;
  Cell(std::nullopt_t /*null*/) {}
  template <std::integral Integer>
  Cell(Integer value) : value_(static_cast<std::int64_t>(value)) {}
  Cell(double value) : value_(value) {}
  Cell(std::string_view value) : value_(value) {}
  Cell(const char* value) : value_(std::string_view(value)) {}
  Cell(const std::string& value) : value_(std::string_view(value)) {}
  template <typename T>
  Cell(const std::optional<T>& value) : Cell(value ? Cell(*value) : Cell()) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  [[nodiscard]] bool is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
  [[nodiscard]] bool is_text() const { return std::holds_alternative<std::string_view>(value_); }
  [[nodiscard]] std::int64_t integer() const { return std::get<std::int64_t>(value_); }
  // Of an integer too.
  [[nodiscard]] double real() const {
    return is_integer() ? static_cast<double>(integer()) : std::get<double>(value_);
  }
  [[nodiscard]] std::string_view text() const { return std::get<std::string_view>(value_); }

  // Null comes first.
  bool operator<(const Cell& other) const { return value_ < other.value_; }
  bool operator==(const Cell& other) const { return value_ == other.value_; }

 private:
  std::variant<std::monostate, std::int64_t, double, std::string_view> value_;
};

inline Cell TextOrNull(std::string_view text) { return text.empty() ? Cell() : Cell(text); }

// Null if the denominator is 0 or either is null.
inline Cell RatioOrNull(const Cell& numerator, const Cell& denominator) {
  if (numerator.is_null() || denominator.is_null() || denominator.real() == 0) return {};
  return numerator.real() / denominator.real();
}

}  // namespace stepscope
