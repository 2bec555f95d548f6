#include <fmt/format.h>

#include "base/error.h"
#include "read/foreign/foreign_formats.h"
#include "read/rocprof/rocprof_readers.h"
#include "read/shell_word.h"
#include "read/sqlite/sqlite_database.h"

namespace stepscope {
namespace {

// rocmProfileData's tables have the same prefix, and another layout.
bool IsRpd(SqliteDatabase& database) { return database.Has("rocpd_op"); }

bool IsRocpd(SqliteDatabase& database) {
  return database.Has("rocpd_kernel_dispatch") || database.Has("rocpd_info_agent") ||
         IsRpd(database);
}

std::vector<Trace> RefuseRocpd(SqliteDatabase& database, FileReading& reading) {
  if (IsRpd(database))
    throw ForeignFormat("an RPD database from rocmProfileData",
                        "Record with torch.profiler, or with `rocprofv3 --output-format json`.");
  const bool is_plain_file = !reading.disk_path.empty() && !reading.name.ends_with(".gz") &&
                             !reading.name.ends_with(".zst");
  throw ForeignFormat(
      "a rocpd database from rocprofv3",
      fmt::format("{} it with `rocpd convert -i {} --output-format csv --output-path csv` and pass "
                  "the folder csv, or record with `--output-format json`.",
                  is_plain_file ? "Convert" : "Unpack it to a file, convert",
                  is_plain_file ? AsShellWord(reading.name) : "FILE"));
}

}  // namespace

SqliteFormat RocpdFormat() { return {IsRocpd, RefuseRocpd}; }

}  // namespace stepscope
