#pragma once

#include "table/table.h"

namespace stepscope {

// The history table in about `most_rows` rows, though with a few dozen for each process at least.
// Neighbouring rows become one range, as the recorder's old steps do, so the means stay right and
// the slowest step of each range is kept.
[[nodiscard]] Table ThinHistory(const Table& history, std::size_t most_rows);

}  // namespace stepscope
