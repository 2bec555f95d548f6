#pragma once

#include "tables/engine/table_spec.h"

namespace stepscope {

// The mean steady step under the query's what-if. Building it throws UsageError if no trace has one
// of the names.
[[nodiscard]] const TableSpec& WhatIfTable();

// Throws UsageError unless every factor is a number from 0 to a million.
void CheckWhatIf(const WhatIf& what_if);

// A digest that will do for the findings, made fit for that table. `kept` are the facts of its
// trace, and keep the graph for the next what-if.
[[nodiscard]] DigestPtr WithScenario(const Digest& digest, const Facts& kept,
                                     const WhatIf& what_if);

}  // namespace stepscope
