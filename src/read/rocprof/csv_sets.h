#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "read/find_files.h"

namespace stepscope {

// rocprofv3 writes a CSV file for each domain. Those of one process, a set, differ only in how
// their names end, as in 4711_kernel_trace.csv and 4711_hip_api_trace.csv.

[[nodiscard]] bool IsOfCsvSet(std::string_view path);
// The files to read for a member of a set, from its folder or its archive. It is one of them.
[[nodiscard]] std::vector<std::string> CsvSetOf(const std::string& path);
// Leaves one file of each set, to stand for all of it.
void FoldCsvSets(std::vector<Candidate>& files);

}  // namespace stepscope
