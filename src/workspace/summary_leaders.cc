#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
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

// 0 if it overflows.
Nanos TotalCost(std::span<const StepCost> costs, Nanos StepCost::*time) {
  Nanos total = 0;
  for (const StepCost& cost : costs) {
    if (__builtin_add_overflow(total, cost.*time, &total)) return 0;
  }
  return total;
}

std::span<const StepCost> Costliest(std::span<StepCost> costs, Nanos StepCost::*time,
                                    std::size_t count) {
  const std::span<StepCost> first = costs.first(std::min(count, costs.size()));
  std::partial_sort(costs.begin(), costs.begin() + std::ssize(first), costs.end(),
                    [&](const StepCost& a, const StepCost& b) {
                      return a.*time != b.*time ? a.*time > b.*time : a.name < b.name;
                    });
  return first;
}

}  // namespace

void SummaryPage::Costs() {
  MeanStepCosts costs = CostsOfMeanStep(run_, query_);
  GpuCategories(std::move(costs.categories));
  Leaders(std::move(costs.ops), std::move(costs.kernels));
}

void SummaryPage::GpuCategories(std::vector<StepCost> categories) {
  constexpr double kLeastShare = 0.01;
  const Nanos total = TotalCost(categories, &StepCost::device);
  if (total == 0) return;
  std::vector<std::string> parts;
  Nanos rest = 0;
  for (const StepCost& cost : Costliest(categories, &StepCost::device, categories.size())) {
    const double share = Share(cost.device, total);
    if (share < kLeastShare) {
      rest += cost.device;
    } else {
      parts.push_back(fmt::format("{} {}", cost.name, FormatShare(share)));
    }
  }
  if (Share(rest, total) >= 0.001) parts.push_back("the rest " + FormatShare(Share(rest, total)));
  constexpr std::size_t kIndent = 5;  // It continues the line about the GPU.
  text_ += std::string(kIndent, ' ') + Wrap("by category: " + Join(parts, ", "), kIndent, width_);
}

void SummaryPage::Leaders(std::vector<StepCost> ops, std::vector<StepCost> kernels) {
  constexpr Nanos StepCost::*kDevice = &StepCost::device;
  const Nanos launched = TotalCost(ops, kDevice);
  if (TotalCost(kernels, kDevice) == 0 || launched == 0) {
    Top("Top operators", "host time without their children", ops, &StepCost::host);
    return Top("Top kernels", "GPU time", kernels, kDevice);
  }
  // A graph's launch is no operator. It only keeps the work whose operators are unknown.
  std::erase_if(ops,
                [](const StepCost& op) { return op.device == 0 || NamesGraphLaunch(op.name); });
  // Work without a launch is GPU time too.
  const Nanos whole = std::max(launched, TotalCost(kernels, kDevice));
  const double in_graphs = Share(launched - TotalCost(ops, kDevice), whole);
  if (in_graphs > 0.5) Top("Top kernels", "GPU time", kernels, kDevice);
  if (in_graphs >= 0.01)
    Heading(
        "Graphs",
        fmt::format("{} of GPU time is replayed from graphs whose operators are unknown. "
                    "Profile the capture of these graphs too, put that trace in this one's "
                    "folder or a sub-folder, and pass the folder. If it is there, it does not fit.",
                    FormatShare(in_graphs)));
  Top("Top operators", "GPU time they launch", ops, kDevice, whole);
  if (in_graphs <= 0.5) Top("Top kernels", "GPU time", kernels, kDevice);
}

void SummaryPage::Top(std::string_view title, std::string_view measure, std::span<StepCost> costs,
                      Nanos StepCost::*time, Nanos whole) {
  const Nanos own_total = TotalCost(costs, time);
  if (own_total == 0) return;
  const Nanos total = std::max(whole, own_total);
  const bool has_steps = steps_[0].step->source != StepSource::kWholeTrace;
  Heading(title, fmt::format("by {}, per {}", measure, has_steps ? StepNoun() : "trace"));
  for (const StepCost& cost : Costliest(costs, time, kTopRows)) {
    if (cost.*time > 0)
      Row(FormatCell(cost.name, Unit::kName), cost.*time, Share(cost.*time, total),
          MeanCalls(cost.calls));
  }
}

}  // namespace stepscope
