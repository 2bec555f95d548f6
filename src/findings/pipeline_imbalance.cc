#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/units.h"

#include "findings/engine/phrases.h"
#include "findings/engine/pipeline.h"

namespace stepscope::findings::pipeline_imbalance {
namespace {

constexpr double kLeastShare = 0.05;

constexpr Measure kStage{"stage", Unit::kId};
constexpr Measure kStages{"stages", Unit::kCount};
constexpr Measure kOwnWork{"stage_work_ns"};
constexpr Measure kOthersWork{"other_stages_work_ns"};

std::optional<Finding> Judge(const Inquiry& inquiry) {
  const auto& pipeline = inquiry.Shared<Pipeline>();
  const Nanos lost = pipeline.evening_saves;
  if (lost < kLeastLoss || Share(lost, inquiry.mean_step) < kLeastShare) return std::nullopt;
  const Pipeline::Stage& heavy =
      *std::ranges::max_element(pipeline.stages, {}, &Pipeline::Stage::Work);
  Nanos others = -heavy.Work();
  for (const Pipeline::Stage& stage : pipeline.stages) others += stage.Work();

  Finding finding{heavy.example, heavy.example.step->span, heavy.ranks, lost, inquiry.mean_step};
  finding.evidence.Add(kStage, heavy.number);
  finding.evidence.Add(kStages, pipeline.depth);
  finding.evidence.Add(kOwnWork, heavy.Work());
  finding.evidence.Add(kOthersWork, others / (std::ssize(pipeline.stages) - 1));
  return finding;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const std::int64_t stage = evidence.Integer(kStage);
  const bool is_last = stage + 1 == evidence.Integer(kStages);
  return {
      fmt::format(
          "Stage {} of the pipeline's {} (0 is the first), on {}{}, computes for {} {} "
          "and the others for {} on average, so they wait for it. Even stages would save {}.",
          stage, evidence.Integer(kStages), finding.step.file->info().Label(),
          finding.ranks > 1
              ? " and " + Counted(static_cast<std::int64_t>(finding.ranks) - 1, "other")
              : "",
          FormatDuration(evidence.Integer(kOwnWork)), PerStep(finding),
          FormatDuration(evidence.Integer(kOthersWork)), Cost(finding)),
      fmt::format("Move layers from that stage to the others{}. The stages table shows each "
                  "one's load.{}",
                  is_last ? ", counting the output layer and the loss as layers of their own" : "",
                  finding.ranks > 1
                      ? ""
                      : " If it has the same layers as they do, check that rank's hardware.")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "pipeline_imbalance",
      .title = "One pipeline stage has more work",
      .saving = "Every stage has the mean of the stages' work",
      .threshold = Percent(kLeastShare),
      .judge = Judge,
      .word = Word,
  };
}

}  // namespace stepscope::findings::pipeline_imbalance
