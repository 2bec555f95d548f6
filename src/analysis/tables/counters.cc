#include "analysis/table_spec.h"
#include "base/text.h"
#include "trace/args.h"

namespace stepscope {
namespace {

// How many operations an instruction counter's instructions do. Half-precision ones count as one
// lane, though they can have two.
double FlopsPer(std::string_view counter) {
  if (!Contains(counter, "sass_thread_inst_executed_op_") || !counter.ends_with("_pred_on.sum"))
    return 0;
  if (ContainsAny(counter, {"op_dfma", "op_ffma", "op_hfma"})) return 2;
  return ContainsAny(counter, {"op_dadd", "op_fadd", "op_hadd", "op_dmul", "op_fmul", "op_hmul"})
             ? 1
             : 0;
}

void Gather(const Facts& facts, Table& table) {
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
    if (!facts.IsChosen(are_paired ? launches[i] : ranges[i])) continue;
    const Cell op = are_paired ? trace.NameIfAny(trace.op[launches[i]]) : std::nullopt;
    std::optional<double> flops;
    for (const Arg& argument : trace.ArgsOf(trace.FormOf(ranges[i]))) {
      const std::string_view counter = trace.strings[argument.key];
      const std::optional<double> value = ArgAsReal(trace, ranges[i], argument);
      if (!value || !Contains(counter, "__")) continue;
      table.AddRow({op, trace.Name(ranges[i]), counter, 1, *value});
      if (FlopsPer(counter) > 0) flops = flops.value_or(0) + FlopsPer(counter) * *value;
    }
    if (flops) table.AddRow({op, trace.Name(ranges[i]), "flops", 1, *flops});
  }
}

}  // namespace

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
      .gather = Gather,
  };
}

}  // namespace stepscope
