#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/big_vector.h"
#include "base/string_pool.h"
#include "table/cell.h"

namespace stepscope {

// What a column holds, which decides both its type and how people see it.
enum class Unit : std::uint8_t {
  // Text.
  kText,
  kName,   // Of an event; shortened for people if it is a C++ signature.
  kPath,   // Its end matters most.
  kProse,  // Whole sentences.
  // Integers.
  kFlag,
  kId,
  kCount,
  kDuration,
  kInstant,  // Nanoseconds from the run's first event.
  kBytes,
  // Reals.
  kNumber,
  kShare,  // 1 is all.
  kFlops,
  kFlopRate,
  kByteRate,
};

constexpr bool IsText(Unit unit) { return unit <= Unit::kProse; }
constexpr bool IsReal(Unit unit) { return unit >= Unit::kNumber; }
constexpr bool IsAmount(Unit unit) { return unit >= Unit::kCount && unit != Unit::kInstant; }
[[nodiscard]] std::string_view NameOf(Unit unit);

// The texts must outlive every table, as literals do.
struct Column {
  std::string_view name;
  Unit unit = Unit::kText;
  std::string_view description;
  bool is_detail = false;  // Left out of text unless asked for.
};

// Every result. Stored by column, with text interned.
class Table {
 public:
  Table() = default;
  // `texts` keeps alive those of the columns that are no literals.
  explicit Table(std::vector<Column> columns, std::shared_ptr<const void> texts = nullptr)
      : columns_(std::move(columns)), texts_(std::move(texts)), values_(columns_.size()) {}

  // Takes a cell for each column, and copies their text.
  void AddRow(std::span<const Cell> cells);
  void AddRow(std::initializer_list<Cell> cells) { AddRow(std::span(cells.begin(), cells.size())); }

  [[nodiscard]] std::size_t size() const { return values_.empty() ? 0 : values_[0].size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  // Throws UsageError, listing the columns, if there is none of that name.
  [[nodiscard]] std::size_t IndexOf(std::string_view column) const;
  [[nodiscard]] bool Has(std::string_view column) const;

  [[nodiscard]] Cell At(std::size_t row, std::size_t column) const;
  [[nodiscard]] Cell At(std::size_t row, std::string_view column) const {
    return At(row, IndexOf(column));
  }
  void Set(std::size_t row, std::size_t column, const Cell& cell) {
    values_[column][row] = Encode(column, cell);
  }

  // Stable. Nulls come last in either direction.
  void Sort(std::size_t column, bool descending);
  void KeepRows(std::span<const std::size_t> rows);
  // The rows with `text` in any text column, whatever its case.
  void KeepMatching(std::string_view text);
  void KeepFirst(std::size_t count);
  // Also makes text show them.
  void ChooseColumns(std::span<const std::size_t> columns);
  void RemoveColumn(std::size_t column);

 private:
  std::int64_t Encode(std::size_t column, const Cell& cell);

  std::vector<Column> columns_;
  std::shared_ptr<const void> texts_;
  std::vector<BigVector<std::int64_t>> values_;
  StringPool strings_;
};

}  // namespace stepscope
