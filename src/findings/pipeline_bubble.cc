#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/units.h"
#include "findings/engine/phrases.h"
#include "findings/engine/pipeline.h"
#include "symptoms/core_sharing.h"

namespace stepscope::findings::pipeline_bubble {
namespace {

constexpr double kLeastShare = 0.08;

constexpr Measure kStages{"stages", Unit::kCount};
constexpr Measure kForwardPasses{"forward_passes", Unit::kCount};

std::optional<Finding> Judge(const Inquiry& inquiry) {
  const auto& pipeline = inquiry.Shared<Pipeline>();
  const Nanos lost = pipeline.bubble_saves - pipeline.doubling_costs;
  if (lost < std::max(kLeastLoss, pipeline.bubble_saves / 3)) return std::nullopt;
  const Pipeline::Stage& first = pipeline.stages[0];
  // Waiting for a core stretches the step, and says nothing about the schedule.
  const double queued = first.example.file->digest->Get<CoreSharing>().usual_share;
  if (Share(pipeline.bubble_saves, inquiry.mean_step) < kLeastShare * (1 - queued))
    return std::nullopt;
  Finding finding{first.example, first.example.step->span, inquiry.run.workers, lost,
                  inquiry.mean_step};
  finding.evidence.Add(kStages, pipeline.depth);
  finding.evidence.Add(kForwardPasses, first.passes);
  return finding;
}

Wording Word(const Finding& finding) {
  return {
      fmt::format("The pipeline's {} wait while it fills and drains, since each runs only {} {}. "
                  "Twice the micro-batches, at half the size, would save {} if they run as "
                  "efficiently.",
                  Counted(finding.evidence.Integer(kStages), "stage"),
                  Counted(finding.evidence.Integer(kForwardPasses), "forward pass"),
                  PerStep(finding), Cost(finding)),
      "Split the batch into more micro-batches, use an interleaved or zero-bubble schedule, or "
      "use fewer stages."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "pipeline_bubble",
      .title = "The pipeline waits to fill and drain",
      .saving =
          "Twice the micro-batches at half the size: half of one micro-batch's passes for "
          "each stage but one. Without a GPU, less the Python that the added ones run. Not "
          "replayed, since it changes the graph.",
      .threshold =
          Percent(kLeastShare) +
          " of the step without its waits for a core, if that Python leaves a third of the saving",
      .judge = Judge,
      .needs = {PartSpec::Of<CoreSharing>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::pipeline_bubble
