#pragma once

#include <string_view>
#include <vector>

#include "tables/engine/table_spec.h"

namespace stepscope {

// What an operator, a kernel or a category of device work costs in the mean step of the runs table.
struct StepCost {
  std::string_view name;  // Lives as long as the run.
  double calls = 0;
  Nanos host = 0;
  Nanos device = 0;
};

// In no particular order.
struct MeanStepCosts {
  std::vector<StepCost> ops;
  std::vector<StepCost> kernels;
  std::vector<StepCost> categories;
};

// For the summary, which wants only the first few of perhaps a million.
[[nodiscard]] MeanStepCosts CostsOfMeanStep(const Run& run, const Query& query);

// The same as rows. Loading for it gives a run what CostsOfMeanStep needs.
[[nodiscard]] const TableSpec& StepCostsTable();

}  // namespace stepscope
