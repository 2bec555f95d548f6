#include "table/table.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/archive.h"
#include "base/error.h"
#include "base/sort.h"
#include "base/text.h"

namespace stepscope {

// As a double this is -0.0, which Encode turns into 0.0.
constexpr std::int64_t kNull = std::numeric_limits<std::int64_t>::min();

std::string_view NameOf(Unit unit) {
  static constexpr std::array kNames = {"text",   "name",  "path",     "prose",     "flag",
                                        "id",     "count", "duration", "instant",   "bytes",
                                        "number", "share", "flops",    "flop_rate", "byte_rate"};
  return kNames[static_cast<std::size_t>(unit)];
}

std::string Column::Explanation() const {
  return needs.empty() ? std::string(description) : fmt::format("{} Needs {}.", description, needs);
}

void Table::Add(std::span<const NamedCell> cells) {
  for (BigVector<std::int64_t>& values : values_) values.push_back(kNull);
  std::size_t column = 0;
  for (const auto& [name, cell] : cells) {
    if (column == columns_.size() || columns_[column].name != name) column = IndexOf(name);
    values_[column].back() = Encode(column, cell);
    ++column;
  }
}

void Table::AddRow(std::span<const Cell> cells) {
  if (cells.size() != columns_.size()) throw std::logic_error("a row does not fit its table");
  for (std::size_t column = 0; column < cells.size(); ++column)
    values_[column].push_back(Encode(column, cells[column]));
}

std::int64_t Table::Encode(std::size_t column, const Cell& cell) {
  const Unit unit = columns_[column].unit;
  if (cell.is_null()) return kNull;
  if (IsText(unit)) return strings_.Intern(cell.text());
  if (IsReal(unit))
    return std::isfinite(cell.real()) ? std::bit_cast<std::int64_t>(cell.real() + 0.0) : kNull;
  constexpr double kLargest = 9e18;
  return cell.is_integer()                  ? cell.integer()
         : std::abs(cell.real()) < kLargest ? std::llround(cell.real())
                                            : kNull;
}

Cell Table::At(std::size_t row, std::size_t column) const {
  const std::int64_t value = values_[column][row];
  const Unit unit = columns_[column].unit;
  if (value == kNull) return {};
  if (IsText(unit)) return strings_[static_cast<StringId>(value)];
  return IsReal(unit) ? Cell(std::bit_cast<double>(value)) : Cell(value);
}

bool Table::Has(std::string_view column) const {
  return std::ranges::find(columns_, column, &Column::name) != columns_.end();
}

std::size_t Table::IndexOf(std::string_view column) const {
  const auto found = std::ranges::find(columns_, column, &Column::name);
  if (found != columns_.end()) return static_cast<std::size_t>(found - columns_.begin());
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const Column& other : columns_) names.emplace_back(other.name);
  throw UsageError(
      fmt::format("There is no column \"{}\". Choose from: {}.", column, Join(names, ", ")));
}

void Table::Sort(std::size_t column, bool descending) {
  BigVector<std::size_t> rows(size(), 0);
  std::iota(rows.begin(), rows.end(), 0);
  SortRuns(rows, [&](std::size_t a, std::size_t b) {
    const Cell first = At(a, column);
    const Cell second = At(b, column);
    if (first.is_null() || second.is_null()) return !first.is_null();
    return descending ? second < first : first < second;
  });
  KeepRows(rows);
}

void Table::KeepRows(std::span<const std::size_t> rows) {
  for (BigVector<std::int64_t>& values : values_) {
    BigVector<std::int64_t> kept;
    kept.reserve(rows.size());
    for (const std::size_t row : rows) kept.push_back(values[row]);
    values.swap(kept);
  }
}

void Table::KeepFirst(std::size_t count) {
  for (BigVector<std::int64_t>& values : values_) values.resize(std::min(count, values.size()));
}

void Table::ChooseColumns(std::span<const std::size_t> columns) {
  std::vector<Column> chosen;
  std::vector<BigVector<std::int64_t>> values;
  for (const std::size_t column : columns) {
    if (std::ranges::find(chosen, columns_[column].name, &Column::name) != chosen.end()) continue;
    chosen.push_back(columns_[column]);
    chosen.back().is_detail = false;
    values.push_back(std::move(values_[column]));
  }
  columns_ = std::move(chosen);
  values_ = std::move(values);
}

void Table::RemoveColumn(std::size_t column) {
  columns_.erase(columns_.begin() + static_cast<std::ptrdiff_t>(column));
  values_.erase(values_.begin() + static_cast<std::ptrdiff_t>(column));
}

void Table::WriteTo(ArchiveWriter& archive) const {
  archive(strings_.size());
  for (StringId id = 0; id < strings_.size(); ++id) archive(strings_[id]);
  archive(size());
  for (const BigVector<std::int64_t>& values : values_) {
    for (const std::int64_t value : values) archive(value);
  }
}

void Table::ReadFrom(ArchiveReader& archive) {
  std::vector<std::string> texts;
  archive(texts);
  for (const std::string& text : texts) strings_.Intern(text);
  const std::size_t rows = archive.Count();
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    values_[column].resize(rows);
    for (std::int64_t& value : values_[column]) {
      archive(value);
      ArchiveReader::Require(value == kNull || !IsText(columns_[column].unit) ||
                             static_cast<std::size_t>(value) < strings_.size());
    }
  }
}

}  // namespace stepscope
