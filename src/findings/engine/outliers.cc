#include "findings/engine/outliers.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <bit>
#include "base/statistics.h"
#include "findings/engine/excess.h"
#include "findings/engine/whole_life.h"
#include "findings/registry.h"
#include "read/dialect/job_signs.h"

namespace stepscope {
namespace {

using IsMarked = std::function<bool(std::size_t)>;

struct Recurrence {
  std::int64_t period = 0;
  std::vector<std::size_t> steps;
};

// The marked steps among all whose numbers are `period` apart from `first`'s. None unless that is
// four in five of those, since a noisy step can hide one.
std::vector<std::size_t> MarkedEvery(std::span<const JobStep> job_steps, const IsMarked& is_marked,
                                     std::int64_t first, std::int64_t period) {
  std::vector<std::size_t> found;
  std::size_t due = 0;
  for (std::size_t index = 0; index < job_steps.size(); ++index) {
    if ((job_steps[index].first().number - first) % period != 0) continue;
    ++due;
    if (is_marked(index)) found.push_back(index);
  }
  if (found.size() * 5 < due * 4) found.clear();
  return found;
}

// Others may lie between, so several pairs of the first marked steps are tried.
Recurrence FindRecurrence(std::span<const JobStep> job_steps, const IsMarked& is_marked,
                          std::size_t fewest) {
  constexpr std::size_t kMostTried = 6;
  std::vector<std::int64_t> tried;
  for (std::size_t index = 0; index < job_steps.size() && tried.size() < kMostTried; ++index) {
    if (is_marked(index)) tried.push_back(job_steps[index].first().number);
  }
  Recurrence best;
  for (auto first = tried.begin(); first != tried.end(); ++first) {
    for (auto second = first + 1; second != tried.end(); ++second) {
      const std::int64_t apart = *second - *first;
      if (apart < 2) continue;
      std::vector<std::size_t> found = MarkedEvery(job_steps, is_marked, *first, apart);
      if (found.size() >= fewest && found.size() > best.steps.size())
        best = {apart, std::move(found)};
    }
  }
  return best;
}

Recurrence FindSlowRecurrence(std::span<const JobStep> job_steps) {
  constexpr std::size_t kFewest = 3;
  return FindRecurrence(
      job_steps, [&](std::size_t index) { return job_steps[index].is_slow; }, kFewest);
}

// A machine that changes its pace widens the deviations, until they hide even a checkpoint. It does
// not make single steps stand out from their neighbours at a fixed interval.
std::vector<std::size_t> FindRecurringSpikes(std::span<const JobStep> job_steps) {
  constexpr std::size_t kFewest = 4;
  const auto is_spike = [&](std::size_t index) {
    const JobStep& step = job_steps[index];
    const Nanos before = index > 0 ? job_steps[index - 1].duration : 0;
    const Nanos after = index + 1 < job_steps.size() ? job_steps[index + 1].duration : 0;
    return step.usual > 0 && step.duration - std::max({step.usual, before, after}) >
                                 std::max(step.usual / 2, kHiccup);
  };
  return FindRecurrence(job_steps, is_spike, kFewest).steps;
}

std::vector<JobStep*> FindOutliers(std::span<JobStep> job_steps) {
  std::map<std::pair<Phase, std::int64_t>, std::vector<JobStep*>> alike;
  for (JobStep& job_step : job_steps) {
    if (const auto likeness = LikenessOf(job_step.first())) alike[*likeness].push_back(&job_step);
  }
  std::vector<JobStep*> outliers;
  for (const auto& [likeness, steps] : alike) {
    if (steps.size() < kFewestLikeSteps) continue;
    std::vector<Nanos> values;
    for (const JobStep* step : steps) values.push_back(step->duration);
    const Nanos usual = Median(values);
    for (Nanos& value : values) value = std::abs(value - usual);
    const Nanos limit = usual + std::max({kOutlierDeviations * Median(values), usual / 2, kHiccup});
    for (JobStep* step : steps) step->usual = usual;
    // Steps that stay slow to the end are a drift.
    const auto lasting = std::find_if(steps.rbegin(), steps.rend(),
                                      [&](JobStep* step) { return step->duration <= limit; });
    const bool drifts =
        lasting - steps.rbegin() >= std::max<std::ptrdiff_t>(3, std::ssize(steps) / 4);
    std::copy_if(steps.begin(), drifts ? lasting.base() : steps.end(), std::back_inserter(outliers),
                 [&](JobStep* step) { return step->duration > limit; });
  }
  return outliers;
}

// Unflags the outliers of whose excess `lost` on some rank is half, if there are enough of them.
void Claim(std::span<JobStep* const> outliers, std::size_t fewest,
           const std::function<Nanos(StepRef)>& lost) {
  std::vector<JobStep*> explained;
  std::ranges::copy_if(outliers, std::back_inserter(explained), [&](const JobStep* outlier) {
    return std::ranges::any_of(outlier->steps, [&](StepRef ref) {
      return lost(ref) * 2 >= outlier->duration - outlier->usual;
    });
  });
  if (explained.size() < fewest) return;
  for (JobStep* outlier : explained) outlier->is_slow = false;
}

// Checkpoints and evaluation at a fixed interval.
std::vector<const JobStep*> FindChores(const Inquiry& inquiry) {
  std::vector<const JobStep*> slow;
  for (const std::size_t index : FindSlowRecurrence(inquiry.job_steps).steps)
    slow.push_back(&inquiry.job_steps[index]);
  if (slow.empty()) return {};
  const std::vector<StepRef> culprits = CulpritsOf(slow);
  const Excess excess(inquiry, culprits, UsualStepsOf(inquiry, culprits[0]));
  const Nanos extra = MeanExcess(inquiry, slow) * std::ssize(inquiry.job_steps) / std::ssize(slow);
  if (ChoreNamed(excess.ExtraWork(extra).name) == Chore::kUnknown) return {};
  return slow;
}

}  // namespace

std::optional<std::pair<Phase, std::int64_t>> LikenessOf(const Step& step) {
  // The weights are read whatever the batch, so decoding takes about as long within a power of two.
  if (step.tokens && step.phase == Phase::kDecode)
    return std::pair(step.phase, std::bit_width(static_cast<std::uint64_t>(*step.tokens)));
  if (step.tokens) return std::pair(step.phase, *step.tokens);
  if (step.source == StepSource::kSizedAnnotation || step.phase == Phase::kPrefill)
    return std::nullopt;
  return std::pair(step.phase, 0);
}

void FlagSlowSteps(Inquiry& inquiry) {
  const std::span<JobStep> job_steps = inquiry.job_steps;
  std::vector<JobStep*> outliers = FindOutliers(job_steps);
  for (JobStep* outlier : outliers) outlier->is_slow = true;
  for (const std::size_t index : FindRecurringSpikes(job_steps)) {
    if (!std::exchange(job_steps[index].is_slow, true)) outliers.push_back(&job_steps[index]);
  }
  for (JobStep* outlier : outliers) outlier->is_outlier = true;
  // Compilation, or a cause that strikes again and again, is reported under its own name.
  for (const FindingKind& kind : FindingKinds()) {
    if (kind.claims_slow_steps_from > 0)
      Claim(outliers, kind.claims_slow_steps_from, [&](StepRef ref) { return LostTo(ref, kind); });
  }
  // So is a rank that is late in one step of five, but for the chores that often fall to one rank.
  const std::vector<const JobStep*> chores = FindChores(inquiry);
  std::erase_if(outliers,
                [&](const JobStep* step) { return std::ranges::binary_search(chores, step); });
  const auto& workloads = inquiry.Shared<Workloads>();
  Claim(outliers, std::max<std::size_t>(2, (job_steps.size() + 4) / 5),
        [&](StepRef ref) { return std::ranges::max(workloads.ExcessOf(ref).values); });
}

SlowSteps::SlowSteps(const Inquiry& inquiry) {
  for (const JobStep& job_step : inquiry.job_steps) {
    if (job_step.is_slow) others.push_back(&job_step);
  }
  const Recurrence recurrence = FindSlowRecurrence(inquiry.job_steps);
  period = recurrence.period;
  for (const std::size_t index : recurrence.steps) periodic.push_back(&inquiry.job_steps[index]);
  // The traces may hold one or two of many.
  const std::optional<Rhythm>& rhythm = inquiry.Shared<RhythmInHistory>().rhythm;
  if (periodic.empty() && rhythm) {
    std::ranges::copy_if(others, std::back_inserter(periodic),
                         [&](const JobStep* step) { return rhythm->Has(step->first().number); });
    period = rhythm->period;
  }
  std::erase_if(others,
                [&](const JobStep* step) { return std::ranges::binary_search(periodic, step); });
}

Nanos MeanExcess(const Inquiry& inquiry, std::span<const JobStep* const> slow) {
  Nanos excess = 0;
  for (const JobStep* job_step : slow) excess += job_step->duration - job_step->usual;
  return slow.empty() ? 0 : excess / std::ssize(inquiry.job_steps);
}

StepRef CulpritOf(const JobStep& slow) {
  return std::ranges::min(slow.steps, {}, [](StepRef ref) {
    return std::tuple(!ref.wait(), ref.wait(), -ref.step->span.Length());
  });
}

std::vector<StepRef> CulpritsOf(std::span<const JobStep* const> slow) {
  std::vector<StepRef> culprits;
  culprits.reserve(slow.size());
  for (const JobStep* job_step : slow) culprits.push_back(CulpritOf(*job_step));
  return culprits;
}

std::vector<StepRef> UsualStepsOf(const Inquiry& inquiry, StepRef culprit) {
  std::vector<StepRef> usual;
  for (const JobStep& job_step : inquiry.job_steps) {
    for (const StepRef ref : job_step.steps) {
      if (!job_step.is_slow && ref.file->worker == culprit.file->worker &&
          LikenessOf(*ref.step) == LikenessOf(*culprit.step))
        usual.push_back(ref);
    }
  }
  return usual;
}

}  // namespace stepscope
