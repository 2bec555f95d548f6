#pragma once

#include "read/sqlite/sqlite_reader.h"

namespace stepscope {

// What `nsys export --type sqlite` writes. Gives a trace for each process.
[[nodiscard]] SqliteFormat NsightFormat();

// Only says how to export a .nsys-rep, whose format is private.
[[nodiscard]] Reader NsightReportReader();

}  // namespace stepscope
