#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "run/run.h"
#include "table/table.h"
#include "table/write.h"
#include "tables/step_costs.h"
#include "workspace/summary.h"

namespace stepscope {

// A sum that overflowed is null, and is shown as nothing.
inline std::int64_t NumberIn(const Cell& cell) { return cell.is_null() ? 0 : cell.integer(); }

// Lays out the catalogue's tables and computes no figure of its own beyond shares.
class SummaryPage {
 public:
  SummaryPage(const Run& run, const Query& query, const Terminal& terminal);
  std::string Text();

 private:
  [[nodiscard]] Table Build(std::string_view name) const;
  [[nodiscard]] std::int64_t JobNumber(std::string_view column) const;
  [[nodiscard]] std::string JobText(std::string_view column) const;
  void Heading(std::string_view title, std::string_view rest);
  void Job();
  void Row(std::string_view label, Nanos time, double share, std::string_view calls);
  void Health();
  [[nodiscard]] std::string DefectLine(const Table& defects, std::size_t row) const;

  // In summary_verdict.cc.
  void Findings();
  void Budget();

  // In summary_memory.cc.
  void Snapshots();
  void SnapshotFindings();

  // In summary_dumps.cc.
  void Dumps();

  // In summary_stacks.cc.
  void Stacks();
  void Stack(std::size_t first, std::size_t end);

  // In summary_steps.cc.
  [[nodiscard]] bool ShowsPhases() const;
  [[nodiscard]] std::string StepNoun() const;
  void Phases();
  [[nodiscard]] std::string MissingWorkNote() const;
  void Steps();
  void Gpu();

  // In summary_leaders.cc.
  void Costs();
  void GpuCategories(std::vector<StepCost> categories);
  void Leaders(std::vector<StepCost> ops, std::vector<StepCost> kernels);
  void Top(std::string_view title, std::string_view measure, std::span<StepCost> costs,
           Nanos StepCost::*time, Nanos whole = 0);

  const Run& run_;
  const Query& query_;
  const Terminal& terminal_;
  std::size_t width_;
  Table job_;
  Table phases_;
  std::vector<StepRef> steps_;
  Table findings_;
  Table budget_;
  Table last_stacks_;  // Empty unless the job stopped.
  std::string text_;
};

}  // namespace stepscope
