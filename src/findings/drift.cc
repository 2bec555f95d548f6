#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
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
#include "findings/engine/lateness.h"
#include "findings/engine/outliers.h"
#include "findings/engine/phrases.h"
#include "findings/engine/whole_life.h"
#include "read/dialect/categories.h"
#include "read/dialect/communication.h"
#include "read/dialect/patterns.h"
#include "symptoms/input_sizes.h"

namespace stepscope::findings::drift {
namespace {

constexpr double kLeastShare = 0.10;
constexpr std::size_t kFewestSteps = 8;
// The last quarter of the steps over the first. A busy host slows all operators alike, so without
// one that stands out it takes more.
constexpr double kLeastGrowth = 1.25;
constexpr double kLeastEvenGrowth = 2;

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
  return inquiry.job_steps.size() >= kFewestSteps / 2 &&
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

Nanos MedianOf(std::span<const JobStep* const> steps) {
  std::vector<Nanos> durations;
  durations.reserve(steps.size());
  for (const JobStep* step : steps) durations.push_back(step->duration);
  return Median(std::move(durations));
}

// No quarter is much faster than the one before, and the rise is far above the steps' jitter.
bool Rises(std::span<const JobStep* const> series, Nanos rise) {
  std::vector<Nanos> jumps;
  for (std::size_t index = 1; index < series.size(); ++index)
    jumps.push_back(std::abs(series[index]->duration - series[index - 1]->duration));
  const std::size_t quarter = series.size() / 4;
  for (std::size_t first = quarter; first + quarter <= series.size(); first += quarter) {
    if (MedianOf(series.subspan(first, quarter)) + rise / 8 <
        MedianOf(series.subspan(first - quarter, quarter)))
      return false;
  }
  return rise >= std::max(kLeastLoss, 3 * Median(std::move(jumps)));
}

std::vector<StepRef> StepsOf(std::span<const JobStep* const> steps, std::size_t worker) {
  std::vector<StepRef> own;
  for (const JobStep* step : steps)
    std::ranges::copy_if(step->steps, std::back_inserter(own),
                         [&](StepRef ref) { return ref.file->worker == worker; });
  return own;
}

// The mean time of one function or operator in each quarter of the steps.
using ByQuarter = std::array<Nanos, 4>;

// A machine whose load changes hides a rise in the steps' times, but not in one function's or
// operator's share of them: that is larger in every quarter, and doubles.
std::optional<ByQuarter> FindGrowingShare(const Inquiry& inquiry,
                                          std::span<const JobStep* const> series) {
  constexpr double kLeastRise = 0.15;
  if (series.size() < 2 * kFewestSteps) return std::nullopt;
  const std::size_t quarter = series.size() / 4;
  const auto steps_in = [&](std::size_t number) {
    return StepsOf(series.subspan(series.size() - (4 - number) * quarter, quarter),
                   series.back()->steps[0].file->worker);
  };
  const Excess excess(inquiry, steps_in(3), steps_in(0));
  for (const Activity activity : {Activity::kUserCode, Activity::kHostCall}) {
    const Excess::Largest part = excess.Of(activity);
    const std::string_view name = part.name;
    if (name.empty() || NamesCollectiveCall(name) || !part.RestsOn(kFewSamples)) continue;
    ByQuarter times{};
    std::array<double, 4> shares{};
    for (std::size_t number = 0; number < shares.size(); ++number) {
      Nanos own = 0;
      Nanos all = 0;
      for (const StepRef ref : steps_in(number)) {
        const auto& profiles = ref.file->digest->Get<StepProfiles>();
        all += ref.step->span.Length();
        for (const TimeSpent& spent : profiles.by_step[ref.index()])
          own += spent.activity == activity && profiles.names[spent.name] == name ? spent.time : 0;
      }
      times[number] = own / static_cast<Nanos>(quarter);
      shares[number] = Share(own, all);
    }
    if (std::ranges::adjacent_find(shares, std::greater_equal()) == shares.end() &&
        shares[3] >= std::max(2 * shares[0], shares[0] + kLeastRise))
      return times;
  }
  return std::nullopt;
}

// A machine's speed changes in jumps, and a sequence's length a little in every step.
bool RisesEvenly(std::span<const JobStep* const> series, Nanos rise) {
  constexpr std::size_t kParts = 6;
  const std::size_t size = series.size() / kParts;
  if (size < 2) return false;
  std::size_t rises = 0;
  for (std::size_t part = 1; part < kParts; ++part) {
    const Nanos more = MedianOf(series.subspan(part * size, size)) -
                       MedianOf(series.subspan((part - 1) * size, size));
    if (more * 3 > rise * 2) return false;
    rises += more * 20 >= rise ? 1 : 0;
  }
  return rises + 2 >= kParts;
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

// The first quarter's median is an eighth of the way into the growth already.
Nanos PaceAtStart(std::span<const JobStep* const> first, Nanos early, Nanos late) {
  return std::max(std::ranges::min(first, {}, &JobStep::duration)->duration,
                  early - (late - early) / 6);
}

Nanos MeanLateness(const Inquiry& inquiry, std::span<const StepRef> steps) {
  Mean lateness;
  for (const StepRef ref : steps) lateness.Add(inquiry.Shared<Lateness>().CountedIn(ref));
  return lateness.Rounded();
}

struct Growth {
  Nanos early = 0;  // The usual step of the first quarter.
  Nanos late = 0;
  std::optional<Nanos> lost;  // Null if the steps do not grow.
  bool is_hidden = false;     // Then `late` is what the step would take on a steady machine.
};

Growth MeasureGrowth(const Inquiry& inquiry, std::span<const JobStep* const> series) {
  const auto first = series.first(series.size() / 4);
  const Nanos early = MedianOf(first);
  const Nanos late = MedianOf(series.last(series.size() / 4));
  const auto if_large = [&](Nanos in_series) {
    const Nanos lost = in_series * std::ssize(series) / std::ssize(inquiry.job_steps);
    return Share(lost, inquiry.mean_step) >= kLeastShare ? std::optional(lost) : std::nullopt;
  };
  if (Share(late, early) >= kLeastGrowth && Rises(series, late - early)) {
    Mean mean;
    for (const JobStep* step : series) mean.Add(step->duration);
    return {early, late, if_large(mean.Rounded() - PaceAtStart(first, early, late))};
  }
  const std::optional<ByQuarter> own = FindGrowingShare(inquiry, series);
  if (!own) return {early, late, std::nullopt};
  const Nanos rise = own->back() - own->front();
  const Nanos at_start = std::max<Nanos>(0, own->front() - rise / 6);
  return {early, early + rise, if_large(std::reduce(own->begin(), own->end()) / 4 - at_start),
          true};
}

std::optional<Finding> InTraces(const Inquiry& inquiry) {
  const bool reruns = RerunsTheSequence(inquiry);
  const Series series = Comparable(inquiry, reruns);
  if (series.size() < (reruns ? kFewestSteps / 2 : kFewestSteps)) return std::nullopt;
  const auto first = std::span(series).first(series.size() / 4);
  const auto last = std::span(series).last(series.size() / 4);
  const auto [early, late, lost, is_hidden] = MeasureGrowth(inquiry, series);
  if (!lost && !reruns) return std::nullopt;

  const StepRef culprit = CulpritOf(*series.back());
  const std::vector<StepRef> slow = StepsOf(last, culprit.file->worker);
  const std::vector<StepRef> fast = StepsOf(first, culprit.file->worker);
  if (fast.empty()) return std::nullopt;
  // One rank that grows alone is reported as late.
  if (!reruns && (MeanLateness(inquiry, slow) - MeanLateness(inquiry, fast)) * 2 >= late - early)
    return std::nullopt;
  const Excess excess(inquiry, slow, fast);
  const bool products_grow = !reruns && HasGrowingProducts(series, excess, late - early);
  if (!reruns && !is_hidden && !products_grow && Share(late, early) < kLeastEvenGrowth &&
      culprit.step->device_events == 0 && !excess.HasOwnCause(early, late - early, kFewSamples))
    return std::nullopt;

  Finding finding{culprit, culprit.step->span, 1, {}, inquiry.mean_step};
  finding.evidence.Add(kEarly, early);
  finding.evidence.Add(kLate, MedianOf(last));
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
          Percent(kLeastShare), kFewestSteps, kLeastGrowth),
      .judge = Judge,
      .needs = {PartSpec::Of<StepProfiles>(), PartSpec::Of<InputSizes>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::drift
