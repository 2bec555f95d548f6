#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "read/dialect/graph_names.h"
#include "tables/step_costs.h"
#include "workspace/summary_page.h"

namespace stepscope {
namespace {

constexpr std::size_t kTopRows = 5;

std::string MeanCalls(double calls) {
  return calls >= 10 || calls == std::round(calls) ? Counted(std::llround(calls), "call")
                                                   : fmt::format("{:.2g} calls", calls);
}

}  // namespace

Table SummaryPage::Costs(bool of_kernels, bool of_categories) const {
  Table costs = BuildTable(StepCostsTable(), {&run_, 1}, query_);
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < costs.size(); ++row) {
    if ((costs.At(row, "is_kernel").integer() != 0) == of_kernels &&
        (costs.At(row, "is_category").integer() != 0) == of_categories)
      rows.push_back(row);
  }
  costs.KeepRows(rows);
  return costs;
}

void SummaryPage::GpuCategories() {
  constexpr double kLeastShare = 0.01;
  Table costs = Costs(/*of_kernels=*/false, /*of_categories=*/true);
  const Nanos total = Total(costs, "device_ns");
  if (total == 0) return;
  SortTable(costs, "device_ns");
  std::vector<std::string> parts;
  Nanos rest = 0;
  for (std::size_t row = 0; row < costs.size(); ++row) {
    const Nanos time = NumberIn(costs.At(row, "device_ns"));
    const double share = Share(time, total);
    if (share < kLeastShare) {
      rest += time;
    } else {
      parts.push_back(fmt::format("{} {}", costs.At(row, "name").text(), FormatShare(share)));
    }
  }
  if (Share(rest, total) >= 0.001) parts.push_back("the rest " + FormatShare(Share(rest, total)));
  constexpr std::size_t kIndent = 5;  // It continues the line about the GPU.
  text_ += std::string(kIndent, ' ') + Wrap("by category: " + Join(parts, ", "), kIndent, width_);
}

void SummaryPage::Leaders() {
  Table ops = Costs(false);
  Table kernels = Costs(true);
  const Nanos launched = Total(ops, "device_ns");
  if (Total(kernels, "device_ns") == 0 || launched == 0) {
    Top("Top operators", "host time without their children", ops, "host_ns");
    return Top("Top kernels", "GPU time", kernels, "device_ns");
  }
  // A graph's launch is no operator. It only keeps the work whose operators are unknown.
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < ops.size(); ++row) {
    if (!NamesGraphLaunch(ops.At(row, "name").text())) rows.push_back(row);
  }
  ops.KeepRows(rows);
  // Work without a launch is GPU time too.
  const Nanos whole = std::max(launched, Total(kernels, "device_ns"));
  const double in_graphs = Share(launched - Total(ops, "device_ns"), whole);
  if (in_graphs > 0.5) Top("Top kernels", "GPU time", kernels, "device_ns");
  if (in_graphs >= 0.01)
    Heading(
        "Graphs",
        fmt::format("{} of GPU time is replayed from graphs whose operators are unknown. "
                    "Profile the capture of these graphs too, put that trace in this one's "
                    "folder or a sub-folder, and pass the folder. If it is there, it does not fit.",
                    FormatShare(in_graphs)));
  Top("Top operators", "GPU time they launch", ops, "device_ns", whole);
  if (in_graphs <= 0.5) Top("Top kernels", "GPU time", kernels, "device_ns");
}

void SummaryPage::Top(std::string_view title, std::string_view measure, Table& table,
                      std::string_view column, Nanos whole) {
  if (Total(table, column) == 0) return;
  const Nanos total = std::max(whole, Total(table, column));
  SortTable(table, column);
  const bool has_steps = steps_[0].step->source != StepSource::kWholeTrace;
  Heading(title, fmt::format("by {}, per {}", measure, has_steps ? StepNoun() : "trace"));
  for (std::size_t row = 0; row < std::min(table.size(), kTopRows); ++row) {
    const Nanos time = NumberIn(table.At(row, column));
    if (time > 0)
      Row(FormatCell(table.At(row, "name"), Unit::kName), time, Share(time, total),
          MeanCalls(table.At(row, "calls").real()));
  }
}

std::int64_t SummaryPage::Total(const Table& table, std::string_view column) {
  const std::size_t index = table.IndexOf(column);
  std::int64_t total = 0;
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (__builtin_add_overflow(total, NumberIn(table.At(row, index)), &total)) return 0;
  }
  return total;
}

}  // namespace stepscope
