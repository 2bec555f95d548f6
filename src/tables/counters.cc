#include "read/dialect/names.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"
#include "trace/args.h"

namespace stepscope {
namespace {

// Visits the launch, or failing that the range, with its operator, kernel, counter and value.
template <typename Visit>
void ForEachChosenCounter(const Facts& facts, Visit visit) {
  const Trace& trace = facts.trace;
  std::vector<EventId> ranges;
  std::vector<EventId> launches;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (trace.KindOf(event) == Kind::kCounterRange) ranges.push_back(event);
    if (trace.RoleOf(event) == Role::kKernelLaunch) launches.push_back(event);
  }
  for (auto* events : {&ranges, &launches})
    std::ranges::stable_sort(*events, {}, [&](EventId event) { return trace.start[event]; });

  // Ranges carry no id and no true time, so order is all that ties them to launches.
  const bool are_paired = ranges.size() == launches.size();
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const EventId event = are_paired ? launches[i] : ranges[i];
    if (!facts.IsChosen(event)) continue;
    const Cell op = are_paired ? trace.NameIfAny(trace.op[launches[i]]) : std::nullopt;
    std::optional<double> flops;
    for (const Arg& argument : trace.ArgsOf(trace.FormOf(ranges[i]))) {
      const std::string_view counter = trace.strings[argument.key];
      const std::optional<double> value = ArgAsReal(trace, ranges[i], argument);
      if (!value || !IsCounter(counter)) continue;
      visit(event, op, trace.Name(ranges[i]), counter, *value);
      if (FlopsPer(counter) > 0) flops = flops.value_or(0) + FlopsPer(counter) * *value;
    }
    if (flops) visit(event, op, trace.Name(ranges[i]), "flops", *flops);
  }
}

void GatherCounters(const Facts& facts, Table& table) {
  ForEachChosenCounter(facts, [&](EventId /*event*/, const Cell& op, std::string_view kernel,
                                  std::string_view name, double value) {
    table.Add({{"op", op}, {"kernel", kernel}, {"name", name}, {"kernels", 1}, {"total", value}});
  });
}

}  // namespace

void SearchCounters(const Facts& facts, RowSearch& search) {
  ForEachChosenCounter(facts, [&](EventId event, const Cell& op, std::string_view kernel,
                                  std::string_view name, double /*value*/) {
    if (search.Fits({{"name", name}, {"op", op}, {"kernel", kernel}})) search.Add(event);
  });
}

TableSpec CountersTable() {
  return {
      .name = "counters",
      .row = "a CUPTI hardware counter for an operator",
      .rows = Rows::kMerged,
      .fields =
          {
              {"op", Unit::kText,
               "The innermost operator around the launch. Null if the trace has unequal numbers of "
               "launches and counter ranges."},
              Field("kernel", Unit::kName, "Only when grouped by kernel.").By("kernel"),
              {"name", Unit::kText,
               "The counter. \"flops\" adds up the floating-point instruction counters, with a "
               "fused multiply-add as two."},
              {"kernels", Unit::kCount, "The runs measured.", Merge::kSum},
              {"total", Unit::kNumber, "The sum, for counters that count.", Merge::kSum},
              Field("mean", Unit::kNumber, "The mean, for those that are rates or shares.")
                  .Ratio("total", "kernels"),
          },
      .order = {"total"},
      .if_empty =
          "No hardware counters were recorded. Pass torch.profiler an experimental_config with "
          "profiler_metrics and profiler_measure_per_kernel=True.",
      .gather = GatherCounters,
  };
}

}  // namespace stepscope
