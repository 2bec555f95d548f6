#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/units.h"
#include "findings/engine/phrases.h"
#include "read/dialect/kernel_name.h"
#include "symptoms/lost_time.h"

namespace stepscope::findings::matrix_cores_unused {
namespace {

constexpr double kLeastShare = 0.10;
constexpr double kSpeedUp = 4;
constexpr double kSaved = 1 - 1 / kSpeedUp;
// Compute capabilities. AMD's parts with matrix cores report 9 or more.
constexpr int kFirstWithMatrixCores = 7;
constexpr int kFirstWithTf32 = 8;

constexpr Measure kPlainTime{"plain_float32_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kLost{"lost_in_kernel_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kHasTf32{"has_tf32", Unit::kFlag};

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (std::ranges::none_of(trace.info.devices, [](const Device& device) {
        return device.compute_major >= kFirstWithMatrixCores;
      }))
    return std::nullopt;
  const auto is_plain = [&](Work work) {
    return work.work_class == WorkClass::kCompute &&
           trace.FormOf(work.event).Has(Trait::kPlainProduct);
  };
  LostTime lost(facts);
  for (const Work work : trace.work) {
    if (is_plain(work)) lost.Add(trace.RunSpan(work.event), {trace.Name(work.event), ""}, kSaved);
  }
  if (!lost.Matters()) return std::nullopt;

  Symptom symptom = lost.ToSymptom();
  Change cure(facts);
  for (const Work work : trace.work) {
    if (is_plain(work)) cure.ScaleWork(work.event, 1 / kSpeedUp);
  }
  symptom.Cure(facts, cure);
  symptom.evidence.Add(kPlainTime, static_cast<double>(lost.total()) / kSaved);
  lost.AddPlaces(symptom.evidence, kLost);
  symptom.evidence.Add(kHasTf32, trace.info.devices[0].compute_major >= kFirstWithTf32);
  return symptom;
}

std::string AdviceFor(const JobKind& job, bool is_recent) {
  const std::string_view type = is_recent ? "bfloat16" : "float16";
  return fmt::format("{}{}. Keep sizes at multiples of 8.",
                     job.OnlyInfers()
                         ? fmt::format("Load the model in {}", type)
                         : fmt::format("Run the model under torch.autocast with {}", type),
                     is_recent && !job.is_on_amd
                         ? ", or allow TF32 with torch.set_float32_matmul_precision(\"high\")"
                         : "");
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  return {
      fmt::format("Matrix products that bypass the matrix cores hold up the GPU for {}. Going by "
                  "their names, kernels that take {} {} use plain float32 units, above all {}. The "
                  "cost is an estimate, taking matrix cores to be {:.0f} times as fast.",
                  Cost(finding), FormatDuration(evidence.Integer(kPlainTime)), PerStep(finding),
                  ShortKernelName(WorstPlace(evidence, kLost)), kSpeedUp),
      AdviceFor(finding.job, evidence.Integer(kHasTf32) != 0)};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "matrix_cores_unused",
      .title = "Matrix cores go unused",
      .saving = fmt::format("An estimate: float32 products and convolutions whose names rule out "
                            "matrix cores take {} less time",
                            Percent(kSaved)),
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .saves_computation = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::matrix_cores_unused
