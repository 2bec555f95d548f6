#include "sql/result.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <set>

#include "base/utf8.h"
#include "sql/virtual_table.h"
#include "table/shown_unit.h"

namespace stepscope {

SqlResult::SqlResult(sqlite3_stmt* statement)
    : statement_(statement), columns_(sqlite3_column_count(statement)), types_(columns_) {}

void SqlResult::AddRow() {
  constexpr std::size_t kBytesPerText = 48;  // In the pool, beside its letters.
  for (int column = 0; column < columns_; ++column) {
    const int type = sqlite3_column_type(statement_, column);
    types_[column] |= 1 << (type == SQLITE_BLOB ? SQLITE_TEXT : type);
    if (type == SQLITE_NULL || type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
      cells_.push_back(type == SQLITE_NULL      ? Cell()
                       : type == SQLITE_INTEGER ? Cell(sqlite3_column_int64(statement_, column))
                                                : Cell(sqlite3_column_double(statement_, column)));
      continue;
    }
    const auto* data = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
    std::string text(data == nullptr ? "" : data, sqlite3_column_bytes(statement_, column));
    MendUtf8(text);
    const std::size_t known = texts_.size();
    cells_.push_back(texts_[texts_.Intern(text)]);
    bytes_ += texts_.size() > known ? text.size() + kBytesPerText : 0;
  }
  bytes_ += columns_ * sizeof(Cell);
}

Unit SqlResult::UnitOf(int column, std::string_view name) const {
  const std::optional<Unit> declared =
      UnitOfDeclaredType(sqlite3_column_decltype(statement_, column));
  const auto has = [&](int type) { return (types_[column] >> type & 1) != 0; };
  if (has(SQLITE_TEXT)) return declared && IsText(*declared) ? *declared : Unit::kText;
  if (has(SQLITE_FLOAT)) return declared && IsReal(*declared) ? *declared : Unit::kNumber;
  if (declared && *declared != Unit::kFlag &&
      (!has(SQLITE_INTEGER) || (!IsText(*declared) && !IsReal(*declared))))
    return *declared;
  if (declared == Unit::kFlag) return Unit::kFlag;
  const std::optional<Unit> named = UnitOfName(name);
  return named && !IsReal(*named) ? *named : Unit::kId;
}

Table SqlResult::ToTable() const {
  // JSON objects and data frames need distinct names.
  const auto names = std::make_shared<std::set<std::string>>();
  std::vector<Column> columns;
  for (int column = 0; column < columns_; ++column) {
    std::string name = sqlite3_column_name(statement_, column);
    MendUtf8(name);
    auto unique = names->insert(name);
    for (int twin = 2; !unique.second; ++twin)
      unique = names->insert(fmt::format("{}_{}", name, twin));
    columns.push_back({*unique.first, UnitOf(column, name), ""});
  }
  Table table(columns, names);
  std::vector<Cell> row(columns_);
  std::vector<std::string> spelled(columns_);
  for (std::size_t first = 0; first < cells_.size(); first += columns_) {
    for (int column = 0; column < columns_; ++column) {
      const Cell& cell = row[column] = cells_[first + column];
      if (!IsText(columns[column].unit) || cell.is_null() || cell.is_text()) continue;
      row[column] = spelled[column] =
          cell.is_integer() ? std::to_string(cell.integer()) : fmt::format("{}", cell.real());
    }
    table.AddRow(row);
  }
  return table;
}

}  // namespace stepscope
