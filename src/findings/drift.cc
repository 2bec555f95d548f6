#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "facts/host/sampled_frames.h"
#include "findings/engine/difference.h"
#include "findings/engine/excess.h"
#include "findings/engine/growth.h"
#include "findings/engine/lateness.h"
#include "findings/engine/outliers.h"
#include "findings/engine/phrases.h"
#include "findings/engine/whole_life.h"
#include "read/dialect/categories.h"
#include "read/dialect/patterns.h"
#include "symptoms/core_sharing.h"
#include "symptoms/input_sizes.h"

namespace stepscope::findings::drift {
namespace {

constexpr Measure kEarly{"early_step_ns"};
constexpr Measure kLate{"late_step_ns"};
constexpr Measure kPartGrows{"growth_of_part_ns"};
constexpr Measure kSteps{"steps_compared", Unit::kCount};
constexpr Measure kFirstRows{"first_rows", Unit::kCount};
constexpr Measure kLastRows{"last_rows", Unit::kCount};
constexpr Measure kProductsGrow{"products_grow", Unit::kFlag};

using Series = std::vector<const JobStep*>;

std::int64_t RowsOf(const JobStep* step) {
  const StepRef ref = step->steps[0];
  return ref.file->digest->Get<InputSizes>().steps[ref.index()].rows;
}

// Whether the model's layers get a little more data in most steps than in the one before.
bool RerunsTheSequence(const Inquiry& inquiry) {
  std::map<std::int64_t, std::size_t> increases;
  for (std::size_t index = 1; index < inquiry.job_steps.size(); ++index) {
    const JobStep& step = inquiry.job_steps[index];
    if (Trains(step.first().phase) || step.first().source == StepSource::kSizedAnnotation)
      return false;
    ++increases[RowsOf(&step) - RowsOf(&inquiry.job_steps[index - 1])];
  }
  return inquiry.job_steps.size() >= Growth::kFewestSteps / 2 &&
         std::ranges::any_of(increases, [&](const auto& entry) {
           return entry.first > 0 && entry.second * 3 >= inquiry.job_steps.size() * 2;
         });
}

// The most steps that are alike, in the order in which they would grow.
Series Comparable(const Inquiry& inquiry, bool reruns) {
  std::map<std::pair<Phase, std::int64_t>, Series> alike;
  for (const JobStep& step : inquiry.job_steps) {
    auto likeness = LikenessOf(step.first());
    if (reruns) likeness.emplace();
    if (likeness && !step.is_slow)
      alike[{likeness->first, reruns ? 0 : step.first().requests.value_or(likeness->second)}]
          .push_back(&step);
  }
  if (alike.empty()) return {};
  Series series = std::ranges::max_element(alike, {}, [](const auto& entry) {
                    return entry.second.size();
                  })->second;
  if (reruns) std::ranges::stable_sort(series, {}, RowsOf);
  return series;
}

// With a KV cache only attention grows, and the products with the weights stay as they are.
bool HasGrowingProducts(std::span<const JobStep* const> series, const Excess& excess, Nanos rise) {
  const Step& step = series[0]->first();
  const Excess::Largest op =
      excess.Of(step.device_events > 0 ? Activity::kDeviceWork : Activity::kHostCall);
  return !Trains(step.phase) && step.source != StepSource::kSizedAnnotation &&
         CategoryOfOperator(op.name) == Category::kMatmul &&
         AttentionPartOfOperator(op.name) != AttentionPart::kBatchedProduct &&
         op.time * 2 >= rise && op.time * 2 >= op.usual && RisesEvenly(series, rise);
}

Nanos MeanLateness(const Inquiry& inquiry, std::span<const StepRef> steps) {
  Mean lateness;
  for (const StepRef ref : steps) lateness.Add(inquiry.Shared<Lateness>().CountedIn(ref));
  return lateness.Rounded();
}

// How many times longer their work takes for want of a core.
double MeanStretch(std::span<const StepRef> steps) {
  double sum = 0;
  for (const StepRef ref : steps) {
    const std::vector<double>& stretches = ref.file->digest->Get<CoreSharing>().stretches;
    sum += stretches.empty() ? 1 : stretches[ref.index()];
  }
  return sum / static_cast<double>(steps.size());
}

std::optional<Finding> InTraces(const Inquiry& inquiry) {
  const bool reruns = RerunsTheSequence(inquiry);
  const Series series = Comparable(inquiry, reruns);
  if (series.size() < (reruns ? Growth::kFewestSteps / 2 : Growth::kFewestSteps))
    return std::nullopt;
  const auto first = std::span(series).first(series.size() / 4);
  const auto last = std::span(series).last(series.size() / 4);
  const auto [early, late, lost, is_hidden] = MeasureGrowth(inquiry, series);
  if (!lost && !reruns) return std::nullopt;

  const StepRef culprit = CulpritOf(*series.back());
  const std::vector<StepRef> slow = StepsOfWorker(last, culprit.file->worker);
  const std::vector<StepRef> fast = StepsOfWorker(first, culprit.file->worker);
  if (fast.empty()) return std::nullopt;
  // One rank that grows alone is reported as late.
  if (!reruns && (MeanLateness(inquiry, slow) - MeanLateness(inquiry, fast)) * 2 >= late - early)
    return std::nullopt;
  const Excess excess(inquiry, slow, fast);
  const double growth = Share(late, early);
  const double more_load = std::max(1.0, MeanStretch(slow) / MeanStretch(fast));
  const bool is_mostly_load = more_load > growth / more_load;
  const bool products_grow =
      !reruns && !is_mostly_load && HasGrowingProducts(series, excess, late - early);
  if (!reruns && !is_hidden && !products_grow && growth < Growth::kLeastEvenGrowth * more_load &&
      culprit.step->device_events == 0 && !excess.HasOwnCause(early, late - early, kFewSamples))
    return std::nullopt;

  Finding finding{culprit, culprit.step->span, 1, {}, inquiry.mean_step};
  finding.evidence.Add(kEarly, early);
  finding.evidence.Add(kLate, MedianDuration(last));
  finding.evidence.Add(kSteps, series.size());
  if (lost) {
    if (is_hidden) finding.evidence.Add(kPartGrows, late - early);
    finding.lost = lost;
    AddDifference(inquiry, finding.evidence, slow, fast, late - early);
  }
  if (products_grow) finding.evidence.Add(kProductsGrow, true);
  if (reruns) {
    // A cache saves most of every step, and not only their growth.
    finding.weight = inquiry.mean_step * std::ssize(inquiry.job_steps);
    finding.evidence.Add(kFirstRows, RowsOf(series.front()));
    finding.evidence.Add(kLastRows, RowsOf(series.back()));
  }
  return finding;
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  std::optional<Finding> finding = InTraces(inquiry);
  return finding ? finding : DriftInHistory(inquiry);
}

Wording Word(const Finding& finding) {
  if (finding.evidence.Has(kHistorySteps)) return WordDriftInHistory(finding);
  constexpr std::string_view kCache =
      "a KV cache, so that each step runs only the new token: use_cache=True in Hugging Face "
      "models.";
  const Evidence& evidence = finding.evidence;
  const std::string rise =
      evidence.Has(kPartGrows)
          ? "One part of the steps grows by " + FormatDuration(evidence.Integer(kPartGrows))
          : fmt::format("Steps grow from {} to {}", FormatDuration(evidence.Integer(kEarly)),
                        FormatDuration(evidence.Integer(kLate)));
  const std::string growth =
      finding.lost ? fmt::format("{} over {}. {} At the first steps' pace, the job would save {}.",
                                 rise, Counted(evidence.Integer(kSteps), "step"),
                                 DescribeDifference(evidence).message, Cost(finding))
                   : "";
  if (evidence.Has(kLastRows)) {
    return {fmt::format(
                "Each new token runs the whole sequence again: the layers get {} rows at first "
                "and {} at last.{}",
                FormatCount(evidence.Integer(kFirstRows)), FormatCount(evidence.Integer(kLastRows)),
                growth.empty() ? "" : " " + growth + " A cache saves more."),
            fmt::format("Use {}", kCache)};
  }
  if (evidence.Has(kProductsGrow) && !finding.job.serves)
    return {growth +
                " The products with the weights grow, so each new token seems to run the whole "
                "sequence again. A cache saves more.",
            fmt::format("Use {}", kCache)};
  if (finding.job.serves)
    return {growth,
            "Attention slows as contexts lengthen. If that is what grows, quantize the KV cache "
            "or limit the length. Otherwise look for state that the server keeps."};
  return {growth,
          "Look for something that is kept and worked through again in every step, such as a list "
          "that is concatenated, and bound it or keep a running value. " +
              (finding.job.OnlyInfers()
                   ? fmt::format("If this generates tokens, use {}", kCache)
                   : "If the same work gets slower, check clocks and temperature.")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "drift",
      .title = "Steps grow",
      .saving =
          "Every step takes as long as the first ones. Null if only the shapes show the growth.",
      .threshold = fmt::format(
          "{}, among at least {} steps whose last quarter is {} times as slow as the first. "
          "Or such a rise in the [history](history.md#findings).",
          Percent(Growth::kLeastShare), Growth::kFewestSteps, Growth::kLeastGrowth),
      .judge = Judge,
      .needs = {PartSpec::Of<StepProfiles>(), PartSpec::Of<InputSizes>(),
                PartSpec::Of<CoreSharing>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::drift
