#include "base/units.h"
#include "facts/roofline/modelled_calls.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

struct FlopsSum {
  double flops = 0;
  Nanos modelled = 0;
  std::optional<double> seconds_at_peak = 0;
};

void GatherFlops(const Facts& facts, Table& table) {
  std::vector<Nanos> work(facts.steps.size());
  std::vector<bool> is_compute(facts.trace.size());
  for (const Work event : facts.trace.work) {
    const int step = facts.StepIndex(event.event);
    if (step == kNoStep || event.work_class != WorkClass::kCompute) continue;
    work[step] += facts.trace.RunSpan(event.event).Length();
    is_compute[event.event] = true;
  }
  std::map<int, FlopsSum> sums;
  ForEachModelledCall(facts, [&](const ModelledCall& call) {
    const int step = facts.StepIndex(call.call);
    if (!facts.IsChosenStep(step)) return;
    FlopsSum& sum = sums[step];
    if (facts.trace.work.empty()) sum.modelled += call.time;
    for (const EventId kernel : call.kernels) {
      if (is_compute[kernel]) sum.modelled += facts.trace.RunSpan(kernel).Length();
    }
    if (!call.work->IsDense()) return;
    sum.flops += call.work->flops;
    sum.seconds_at_peak = sum.seconds_at_peak && call.compute_seconds
                              ? std::optional(*sum.seconds_at_peak + *call.compute_seconds)
                              : std::nullopt;
  });
  const auto devices =
      static_cast<double>(std::max<std::size_t>(1, facts.trace.info.devices.size()));
  for (const auto& [index, sum] : sums) {
    const Step& step = facts.steps[index];
    const double seconds = Share(step.span.Length(), kSecond);
    const Cell covered = RatioOrNull(
        sum.modelled, facts.trace.work.empty() ? step.PartTime(Part::kHost) : work[index]);
    table.Add({{"step", step.number},
               {"is_cut", step.is_cut},
               {"duration_ns", step.span.Length()},
               {"flops", sum.flops},
               {"flops_per_s", RatioOrNull(sum.flops, seconds)},
               {"utilization",
                sum.flops > 0 ? RatioOrNull(sum.seconds_at_peak, seconds * devices) : Cell()},
               {"modelled", covered.is_null() ? covered : Cell(std::min(1.0, covered.real()))}});
  }
}

}  // namespace

TableSpec FlopsTable() {
  return {
      .name = "flops",
      .row = "a step's arithmetic",
      .fields =
          {
              {"step", Unit::kId, "As in the steps table."},
              {"is_cut", Unit::kFlag, "Likewise."},
              {"duration_ns", Unit::kDuration, "Likewise."},
              {"flops", Unit::kFlops, "In matrix products, convolutions and attention."},
              {"flops_per_s", Unit::kFlopRate, "Over the whole step."},
              {"utilization", Unit::kShare,
               "The time that they would take at the peak rate for their types, over the step's. "
               "Null if a peak is unknown."},
              {"modelled", Unit::kShare,
               "The share of compute time in operators with a work model. If it is low, as with "
               "graphs and custom kernels, the other figures are too low."},
          },
      .if_empty = kNoShapes,
      .gather = GatherFlops,
  };
}

}  // namespace stepscope
