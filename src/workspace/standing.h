#pragma once

#include <span>
#include <string_view>

#include "tables/engine/table_spec.h"

namespace stepscope {

// Why the steps behind the means can give no finding of lost time. Empty if they can.
[[nodiscard]] std::string_view WhyNotJudged(std::span<const StepRef> steps);

// What the summary says of a run beyond the catalogue's tables, for the viewer's overview.
// It is in no catalogue, and needs no part that the findings do not.
[[nodiscard]] const TableSpec& StandingTable();

}  // namespace stepscope
