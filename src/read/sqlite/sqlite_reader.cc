#include "read/sqlite/sqlite_reader.h"

#include <fmt/format.h>

#include "base/error.h"
#include "read/nsight/nsight_reader.h"
#include "read/rocprof/rocprof_readers.h"
#include "read/sqlite/sqlite_database.h"

namespace stepscope {
namespace {

bool IsSqlite(std::string_view head) { return head.starts_with("SQLite format 3"); }

std::vector<Trace> ReadSqlite(FileReading& reading) {
  const std::vector<SqliteFormat> formats = {NsightFormat(), RocpdFormat()};
  const SqliteFile file(reading);
  SqliteDatabase database(file);
  for (const SqliteFormat& format : formats) {
    if (!format.recognises(database)) continue;
    reading.looks_like_trace = true;
    return format.read(database, reading);
  }
  if (!database.fault().empty())
    throw Error(fmt::format(
        "is a damaged SQLite database: {}. Copy it again from its source, or export it again.",
        database.fault()));
  throw Error(
      "is an SQLite database, but neither Nsight Systems nor rocprofv3 wrote it. Pass what `nsys "
      "export --type sqlite` writes, or a trace from torch.profiler.");
}

}  // namespace

Reader SqliteReader() { return {IsSqlite, ReadSqlite}; }

}  // namespace stepscope
