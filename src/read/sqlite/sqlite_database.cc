#include "read/sqlite/sqlite_database.h"

#include <fmt/format.h>

#include "base/error.h"
#include "read/limits.h"

namespace stepscope {

bool SqliteRows::Next() {
  if (statement_ == nullptr || has_ended_) return false;
  const int status = sqlite3_step(statement_.get());
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) database_->NoteFault();
  has_ended_ = true;
  return false;
}

void SqliteRows::Restart(std::int64_t parameter) {
  if (statement_ == nullptr) return;
  sqlite3_reset(statement_.get());
  sqlite3_bind_int64(statement_.get(), 1, parameter);
  has_ended_ = false;
}

std::string_view SqliteRows::Text(int column) const {
  sqlite3_value* const value = sqlite3_column_value(statement_.get(), column);
  const auto* const bytes = static_cast<const char*>(sqlite3_value_blob(value));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_value_bytes(value))};
}

SqliteDatabase::SqliteDatabase(const SqliteFile& file) : file_(file), fault_(file.fault()) {
  constexpr int kInstructionsPerRound = 1 << 16;
  constexpr std::uint64_t kBytesPerRound = 1 << 10;
  constexpr std::uint64_t kFreeRounds = 64;
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(file.uri().c_str(), &connection,
                      SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (status != SQLITE_OK)
    throw Error(fmt::format("cannot be opened by SQLite: {}. Check its permissions.",
                            sqlite3_errstr(status)));
  rounds_left_ = static_cast<std::int64_t>(kFreeRounds + file.bytes() / kBytesPerRound);
  sqlite3_progress_handler(
      connection, kInstructionsPerRound,
      [](void* left) { return --*static_cast<std::int64_t*>(left) < 0 ? 1 : 0; }, &rounds_left_);
  sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, static_cast<int>(kMaxValueBytes));
  // Without a writable schema, which writes nothing here, SQLite refuses all of a cut-off file.
  if (sqlite3_exec(connection,
                   "PRAGMA trusted_schema = OFF; PRAGMA writable_schema = ON; "
                   "PRAGMA cell_size_check = ON; SELECT 1 FROM sqlite_master LIMIT 1",
                   nullptr, nullptr, nullptr) != SQLITE_OK) {
    NoteFault();
    throw Error(fmt::format(
        "is a damaged SQLite database: {}. Copy it again from its source, or export it again.",
        fault_));
  }
}

void SqliteDatabase::NoteFault() {
  if (!fault_.empty()) return;
  fault_ = rounds_left_ < 0 ? "a view in it does not end"
                            : fmt::format("SQLite says \"{}\"", sqlite3_errmsg(connection_.get()));
}

SqliteRows SqliteDatabase::Query(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
    NoteFault();
  return {*this, statement};
}

bool SqliteDatabase::Has(std::string_view table) {
  return Query(fmt::format("SELECT 1 FROM sqlite_master WHERE name = '{}' COLLATE NOCASE", table))
      .Next();
}

bool SqliteDatabase::HasColumn(std::string_view table, std::string_view column) {
  return Query(fmt::format("SELECT 1 FROM pragma_table_info('{}') WHERE name = '{}' COLLATE NOCASE",
                           table, column))
      .Next();
}

SqliteRows SqliteDatabase::Select(std::string_view table,
                                  std::initializer_list<std::string_view> columns,
                                  std::string_view rest) {
  if (!Has(table)) return {*this, nullptr};
  std::string list;
  for (const std::string_view column : columns) {
    list += list.empty() ? "" : ", ";
    list += HasColumn(table, column) ? fmt::format("[{}]", column) : "NULL";
  }
  return Query(fmt::format("SELECT {} FROM [{}] {}", list, table, rest));
}

}  // namespace stepscope
