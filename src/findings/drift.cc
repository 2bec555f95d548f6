#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "findings/engine/difference.h"
#include "findings/engine/excess.h"
#include "findings/engine/lateness.h"
#include "findings/engine/outliers.h"
#include "findings/engine/phrases.h"
#include "findings/engine/whole_life.h"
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
constexpr Measure kSteps{"steps_compared", Unit::kCount};
constexpr Measure kFirstRows{"first_rows", Unit::kCount};
constexpr Measure kLastRows{"last_rows", Unit::kCount};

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

// A machine whose load changes hides a rise in the steps' times, but not in one function's or
// operator's share of them: that is larger in every quarter, and doubles.
bool HasGrowingShare(const Inquiry& inquiry, std::span<const JobStep* const> series) {
  constexpr double kLeastRise = 0.15;
  const std::size_t quarter = series.size() / 4;
  const auto steps_in = [&](std::size_t number) {
    return StepsOf(series.subspan(series.size() - (4 - number) * quarter, quarter),
                   series.back()->steps[0].file->worker);
  };
  const Excess excess(inquiry, steps_in(3), steps_in(0));
  return std::ranges::any_of(
      std::array{Activity::kUserCode, Activity::kHostCall}, [&](Activity activity) {
        const std::string_view name = excess.Of(activity).name;
        std::array<double, 4> shares{};
        for (std::size_t number = 0; number < shares.size(); ++number) {
          Nanos own = 0;
          Nanos all = 0;
          for (const StepRef ref : steps_in(number)) {
            const auto& profiles = ref.file->digest->Get<StepProfiles>();
            all += ref.step->span.Length();
            for (const TimeSpent& spent : profiles.by_step[ref.index()])
              own +=
                  spent.activity == activity && profiles.names[spent.name] == name ? spent.time : 0;
          }
          shares[number] = Share(own, all);
        }
        return !name.empty() &&
               std::ranges::adjacent_find(shares, std::greater_equal()) == shares.end() &&
               shares[3] >= std::max(2 * shares[0], shares[0] + kLeastRise);
      });
}

// Whether something's share of the rise is twice its share of an early step.
bool HasOwnCause(const Excess& excess, Nanos early, Nanos rise) {
  using enum Activity;
  return std::ranges::any_of(
      std::array{kDeviceWork, kHostCall, kUserCode, kLoading}, [&](Activity activity) {
        const Excess::Largest part = excess.Of(activity);
        return part.time * 3 >= rise && Share(part.time, rise) >= 2 * Share(part.usual, early);
      });
}

std::optional<Finding> InTraces(const Inquiry& inquiry) {
  const bool reruns = RerunsTheSequence(inquiry);
  const Series series = Comparable(inquiry, reruns);
  if (series.size() < (reruns ? kFewestSteps / 2 : kFewestSteps)) return std::nullopt;
  const auto first = std::span(series).first(series.size() / 4);
  const auto last = std::span(series).last(series.size() / 4);
  const Nanos early = MedianOf(first);
  const Nanos late = MedianOf(last);
  Mean mean;
  for (const JobStep* step : series) mean.Add(step->duration);
  const Nanos lost = (mean.Rounded() - early) * std::ssize(series) / std::ssize(inquiry.job_steps);
  const bool grows = Share(late, early) >= kLeastGrowth &&
                     (Rises(series, late - early) ||
                      (series.size() >= 2 * kFewestSteps && HasGrowingShare(inquiry, series))) &&
                     Share(lost, inquiry.mean_step) >= kLeastShare;
  if (!grows && !reruns) return std::nullopt;

  const StepRef culprit = CulpritOf(*series.back());
  // One rank that grows alone is reported as late.
  if (!reruns && inquiry.Shared<Lateness>().CountedIn(culprit) * 2 >= late - early)
    return std::nullopt;
  const std::vector<StepRef> slow = StepsOf(last, culprit.file->worker);
  const std::vector<StepRef> fast = StepsOf(first, culprit.file->worker);
  if (fast.empty() ||
      (!reruns && Share(late, early) < kLeastEvenGrowth && culprit.step->device_events == 0 &&
       !HasOwnCause(Excess(inquiry, slow, fast), early, late - early)))
    return std::nullopt;

  Finding finding{culprit, culprit.step->span, 1, {}, inquiry.mean_step};
  finding.evidence.Add(kEarly, early);
  finding.evidence.Add(kLate, late);
  finding.evidence.Add(kSteps, series.size());
  if (grows) {
    finding.lost = lost;
    AddDifference(inquiry, finding.evidence, slow, fast, late - early);
  }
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
  const std::string growth = finding.lost ? fmt::format(
                                                "Steps grow from {} to {} over {}. {} At the early "
                                                "steps' pace, the job would save {}.",
                                                FormatDuration(evidence.Integer(kEarly)),
                                                FormatDuration(evidence.Integer(kLate)),
                                                Counted(evidence.Integer(kSteps), "step"),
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
          "Every step takes as long as the early ones. Null if only the shapes show the growth.",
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
