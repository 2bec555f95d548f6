#pragma once

#include <span>

#include "findings/engine/finding.h"
#include "table/table.h"

namespace stepscope {

// The rows of the last_stacks table, for those that have a diagnosis already.
void AddLastStackRows(const Run& run, const Query& query, std::span<const Finding> findings,
                      Table& table);

}  // namespace stepscope
