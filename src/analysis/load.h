#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "read/options.h"

namespace stepscope {

struct Loaded {
  std::vector<Run> runs;              // At least one.
  std::vector<std::string> warnings;  // About files in folders that could not be used.
  bool lost_files = false;            // Whether one of those was a trace.
};

// Reads the traces under `paths` in parallel and keeps of each only what `tables` need. Throws
// Error if a named file is no trace, or if there is no trace at all or none that the query chooses.
[[nodiscard]] Loaded Load(const std::vector<std::string>& paths, const Query& query,
                          std::span<const TableSpec* const> tables, const ReadOptions& options);

}  // namespace stepscope
