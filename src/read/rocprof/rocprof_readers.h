#pragma once

#include <functional>
#include <span>

#include "read/reader.h"
#include "read/sqlite/sqlite_reader.h"

namespace stepscope {

[[nodiscard]] Reader RocprofJsonReader();
// For CSV that is not named as rocprofv3 names it, and so stands alone.
[[nodiscard]] Reader RocprofCsvReader();
// Only says how to convert the database.
[[nodiscard]] SqliteFormat RocpdFormat();

// Reads the files that CsvSetOf gives, opening one at a time. Otherwise as Reader::read.
[[nodiscard]] std::vector<Trace> ReadRocprofCsvSet(
    std::span<const std::string> paths,
    const std::function<std::unique_ptr<Source>(const std::string&)>& open, const std::string& name,
    const ReadOptions& options, bool& looks_like_trace);

}  // namespace stepscope
