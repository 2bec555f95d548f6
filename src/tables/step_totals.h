#pragma once

#include "tables/engine/table_spec.h"

namespace stepscope {

// What a comparison needs from each trace: each name's self time in each chosen step. The query's
// one grouping says what a name is: op, shape, kernel, module or function.
struct StepTotals {
  static constexpr std::string_view kName = "step_totals";
  static StepTotals From(const Facts& facts);

  struct Total {
    std::uint32_t name = 0;
    std::int64_t calls = 0;
    Nanos host = 0;
    Nanos device = 0;
  };
  bool counts_calls = true;  // Samples do not.
  std::vector<std::string> names;
  std::vector<std::vector<Total>> steps;  // As in the digest.
};

// Has no rows. Loading it puts StepTotals into the digests.
[[nodiscard]] const TableSpec& StepTotalsTable();

}  // namespace stepscope
