#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "read/sqlite/sqlite_file.h"

namespace stepscope {

class SqliteDatabase;

// The answer to a query. Views last until the next row.
class SqliteRows {
 public:
  // False at the end, or where the file is damaged: the database's `fault` then says so.
  bool Next();
  // Asks again, with this for the query's one parameter.
  void Restart(std::int64_t parameter);

  [[nodiscard]] bool IsNull(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
  }
  // 0 or empty for null.
  [[nodiscard]] std::int64_t Integer(int column) const {
    return sqlite3_value_int64(sqlite3_column_value(statement_.get(), column));
  }
  [[nodiscard]] std::string_view Text(int column) const;  // Or a blob's bytes.

 private:
  friend class SqliteDatabase;
  SqliteRows(SqliteDatabase& database, sqlite3_stmt* statement)
      : database_(&database), statement_(statement, sqlite3_finalize) {}

  SqliteDatabase* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  bool has_ended_ = false;
};

// A read-only connection for one thread. It does no more work than the file's size can explain,
// whatever its views say.
class SqliteDatabase {
 public:
  // Throws Error if not even the list of tables can be read.
  explicit SqliteDatabase(const SqliteFile& file);
  SqliteDatabase(const SqliteDatabase&) = delete;
  SqliteDatabase& operator=(const SqliteDatabase&) = delete;
  ~SqliteDatabase() = default;

  // A table or a view.
  [[nodiscard]] bool Has(std::string_view table);
  [[nodiscard]] bool HasColumn(std::string_view table, std::string_view column);
  // No rows if the table is missing, and null for each column that is. `rest` follows FROM table.
  [[nodiscard]] SqliteRows Select(std::string_view table,
                                  std::initializer_list<std::string_view> columns,
                                  std::string_view rest = "");
  [[nodiscard]] SqliteRows Query(const std::string& sql);

  [[nodiscard]] const SqliteFile& file() const { return file_; }
  // Why rows may be missing, to follow "The file is damaged: ". Empty if none are.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  friend class SqliteRows;
  void NoteFault();

  const SqliteFile& file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close_v2};
  std::int64_t rounds_left_ = 0;
  std::string fault_;
};

}  // namespace stepscope
