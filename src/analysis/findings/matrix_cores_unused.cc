#include <fmt/format.h>

#include "analysis/device/launch_settings.h"
#include "analysis/findings/kinds.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/kernel_name.h"

namespace stepscope {
namespace {

bool HasMatrixCores(const Device& device) {
  constexpr int kVolta = 7;  // AMD's parts with matrix cores report 9 or more.
  return device.compute_major >= kVolta;
}

}  // namespace

std::optional<Symptom> ObserveMatrixCoresUnused(const Facts& facts) {
  constexpr double kSpeedUp = 4;
  const Trace& trace = facts.trace;
  if (std::ranges::none_of(trace.info.devices, HasMatrixCores)) return std::nullopt;
  const auto& traits = facts.Shared<KernelTraits>();
  LostTime lost(facts);
  for (const Work work : trace.work) {
    if (work.work_class == WorkClass::kCompute && traits(work.event).plain_product)
      lost.Add(trace.Span(work.event), {trace.Name(work.event), ""}, 1 - 1 / kSpeedUp);
  }
  if (!lost.Matters()) return std::nullopt;
  const auto time = static_cast<Nanos>(static_cast<double>(PerSteadyStep(facts, lost.total())) /
                                       (1 - 1 / kSpeedUp));
  const bool has_tf32 = trace.info.devices[0].compute_major >= 8;
  return lost.Describe(
      "Matrix products that bypass the matrix cores hold up the GPU",
      fmt::format(
          "Going by their names, kernels that take {} {} use plain float32 units, above "
          "all {}. The cost is an estimate, taking matrix cores to be {:.0f} times as fast.",
          FormatDuration(time), PerStepWords(facts.steps[0]),
          ShortKernelName(lost.Worst().place.op), kSpeedUp),
      has_tf32
          ? "Run the model under torch.autocast with bfloat16, or allow TF32 with "
            "torch.set_float32_matmul_precision(\"high\"). Keep sizes at multiples of 8."
          : "Run the model under torch.autocast with float16, and keep sizes at multiples of 8.");
}

}  // namespace stepscope
