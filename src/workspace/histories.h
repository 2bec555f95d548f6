#pragma once

#include "workspace/load.h"

namespace stepscope {

// If the history table is wanted, warns of its files that cannot be read. If it alone is, adds a
// run without traces for each folder that has only a history. Returns whether it is all that is
// wanted and there is one, so that neither a trace nor a chosen step in one is needed.
bool AddHistories(std::span<const Candidate> files, std::span<const TableSpec* const> tables,
                  Loaded& loaded);

}  // namespace stepscope
