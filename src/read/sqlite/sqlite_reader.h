#pragma once

#include "read/reader.h"

namespace stepscope {

class SqliteDatabase;

// A format whose files are SQLite databases. Each has a line in sqlite_reader.cc.
struct SqliteFormat {
  bool (*recognises)(SqliteDatabase& database);  // By its tables.
  std::vector<Trace> (*read)(SqliteDatabase& database, FileReading& reading);
};

[[nodiscard]] Reader SqliteReader();

}  // namespace stepscope
