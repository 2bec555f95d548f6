#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tables/step_totals.h"
#include "workspace/step_times.h"

namespace stepscope {

// The steps of one phase in a run, or all of them.
struct PhaseTimes : StepStatistics {
  std::string phase;                   // Empty if unknown.
  std::optional<std::int64_t> tokens;  // In the median step.
};

// How two runs differ.
struct Comparison {
  // Says what grew by more than this share and beyond noise: the median step or the mean, in any
  // phase. Empty if none did.
  [[nodiscard]] std::string GrowthOver(double share) const;
  [[nodiscard]] bool GrewOver(double share) const { return !GrowthOver(share).empty(); }
  // The change in step time, and what the rows measure. Then a line for each other phase.
  [[nodiscard]] std::string Headline() const;

  PhaseTimes before;
  PhaseTimes after;
  std::string measure;  // host or device.
  Table rows;
  std::vector<std::pair<PhaseTimes, PhaseTimes>> other_phases;  // Before and after.
  bool has_common_phase = false;                                // Otherwise all steps are compared.
};

[[nodiscard]] std::vector<Column> ComparisonColumns();

inline constexpr std::array<std::string_view, 5> kComparisonGroupings = {"op", "shape", "kernel",
                                                                         "module", "function"};

// Throws UsageError unless the query has at most one grouping, and one that a comparison has.
void CheckComparison(const Query& query, std::string_view measure);

// Both runs must be loaded with StepTotalsTable. An empty `measure` takes the device if both runs
// have device work, except for functions. Throws Error if a run lacks what is to be compared.
[[nodiscard]] Comparison Compare(const Run& before, const Run& after, const Query& query,
                                 std::string_view measure);

}  // namespace stepscope
