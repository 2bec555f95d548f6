#include "findings/engine/lateness.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <cmath>
#include "base/statistics.h"
#include "base/units.h"
#include "findings/engine/difference.h"
#include "findings/engine/excess.h"
#include "findings/engine/host_phrases.h"
#include "symptoms/core_sharing.h"

namespace stepscope {
namespace {

constexpr Measure kLateSteps{"late_steps", Unit::kCount};
constexpr Measure kSteps{"steps_compared", Unit::kCount};

// A host that has more to do delays nothing while it is ahead of its device, so the two are apart.
Nanos OnDevice(const ByLoad<Nanos>& excess) { return excess[Load::kWork]; }
Nanos OnHost(const ByLoad<Nanos>& excess) { return excess[Load::kHost] + excess[Load::kPause]; }
Nanos OnEither(const ByLoad<Nanos>& excess) { return std::max(OnDevice(excess), OnHost(excess)); }

// The worker with the most excess, and those that have much of it in the same steps. Curing only
// one of them would save nothing.
std::vector<bool> FindSuspects(const Inquiry& inquiry, Nanos (*measure)(const ByLoad<Nanos>&)) {
  const auto& workloads = inquiry.Shared<Workloads>();
  std::vector<Nanos> totals(inquiry.run.workers);
  for (const JobStep& job_step : inquiry.job_steps) {
    for (const StepRef ref : job_step.steps)
      totals[ref.file->worker] += job_step.is_slow ? 0 : measure(workloads.ExcessOf(ref));
  }
  const std::size_t worst = std::ranges::max_element(totals) - totals.begin();
  std::vector<Nanos> shared(totals.size());
  for (const JobStep& job_step : inquiry.job_steps) {
    const auto own =
        std::ranges::find(job_step.steps, worst, [](StepRef ref) { return ref.file->worker; });
    if (job_step.is_slow || own == job_step.steps.end()) continue;
    const Nanos most = measure(workloads.ExcessOf(*own));
    for (const StepRef ref : job_step.steps)
      shared[ref.file->worker] += std::min(most, measure(workloads.ExcessOf(ref)));
  }
  std::vector<bool> suspects;
  suspects.reserve(shared.size());
  for (const Nanos time : shared) suspects.push_back(time > 0 && time * 2 >= totals[worst]);
  return suspects;
}

// A late rank's own steps shorten at once, but the others' only from the next meeting on.
Nanos SavingWithout(const Inquiry& inquiry, const std::vector<bool>& suspects) {
  const auto first = std::ranges::find(suspects, true);
  if (first == suspects.end()) return 0;
  const JobGraph::Delays delays =
      inquiry.Shared<JobGraph>().Replay(inquiry.Shared<Workloads>().RemoveExcess(suspects));
  const Nanos of_all = inquiry.Saving(delays);
  const Nanos own = inquiry.Saving(delays, first - suspects.begin());
  return own > of_all && of_all * 3 >= own * 2 ? own : of_all;
}

// On a shared machine a core can take half as long again as the next for seconds, whatever it runs.
bool OutlastsChance(const Inquiry& inquiry) {
  constexpr Nanos kLongestByChance = 30 * kSecond;
  return inquiry.mean_step * std::ssize(inquiry.job_steps) > kLongestByChance;
}

bool ChangesRankOften(const std::vector<StepRef>& late) {
  std::size_t changes = 0;
  for (std::size_t index = 1; index < late.size(); ++index)
    changes += late[index].file->worker != late[index - 1].file->worker ? 1 : 0;
  return changes * 4 >= late.size();
}

// Ranks that collect garbage in turn are garbage_collection's.
bool AreLateForCollections(const Lateness& lateness) {
  const FindingKind& kind = KindNamed("garbage_collection");
  Mean more;
  for (std::size_t index = 0; index < lateness.late.size(); ++index)
    more.Add(LostTo(lateness.late[index], kind) - LostTo(lateness.on_time[index], kind));
  return more.Rounded() * 2 >= lateness.excess;
}

}  // namespace

Lateness::Lateness(const Inquiry& inquiry)
    : inquiry_(inquiry), workloads_(inquiry.Shared<Workloads>()), is_late_(inquiry.run.workers) {
  const auto matters = [&](Nanos time) {
    return time >= kLeastLoss && Share(time, inquiry.mean_step) >= kLeastShare;
  };
  Nanos most = 0;
  for (const JobStep& job_step : inquiry.job_steps) {
    for (const StepRef ref : job_step.steps)
      most = std::max(most, OnEither(workloads_.ExcessOf(ref)));
  }
  if (!matters(most * 2)) return;

  for (const auto measure : {OnDevice, OnHost}) {
    std::vector<bool> suspects = FindSuspects(inquiry, measure);
    if (const Nanos saving = SavingWithout(inquiry, suspects); saving > lost)
      std::tie(lost, is_late_) = std::pair(saving, std::move(suspects));
  }
  const std::vector<bool> everyone(inquiry.run.workers, true);
  const Nanos of_all = inquiry.Saving(workloads_.RemoveExcess(everyone));
  const bool is_rotating = ((of_all - lost) * 3 >= lost && matters(of_all - lost)) ||
                           std::ranges::count(is_late_, true) * 2 > std::ssize(is_late_);
  if (is_rotating) std::tie(lost, is_late_) = std::pair(of_all, everyone);
  if (matters(lost)) Judge(is_rotating);
}

void Lateness::FindLateSteps(Nanos (*measure)(const ByLoad<Nanos>&)) {
  late.clear();
  on_time.clear();
  example = 0;
  const auto excess_of = [&](StepRef ref) {
    return is_late_[ref.file->worker] ? measure(workloads_.ExcessOf(ref)) : 0;
  };
  Mean mean;
  for (const JobStep& job_step : inquiry_.job_steps) {
    if (job_step.is_slow) continue;
    late.push_back(std::ranges::max(job_step.steps, {}, excess_of));
    mean.Add(excess_of(late.back()));
  }
  std::erase_if(late, [&](StepRef ref) { return excess_of(ref) * 3 <= mean.Rounded(); });
  mean = {};
  for (const StepRef ref : late) {
    mean.Add(excess_of(ref));
    if (excess_of(ref) > excess_of(late[example])) example = on_time.size();
    // The median: the busiest of those that have little excess.
    on_time.push_back(std::ranges::min(workloads_.PeersOf(ref), {}, [&](StepRef peer) {
      const ByLoad<Nanos> more = workloads_.ExcessOf(peer);
      return std::tuple(measure(more) * 2 > excess_of(ref), more[Load::kWork],
                        -workloads_.Of(peer).total[Load::kWork]);
    }));
  }
  excess = mean.Rounded();
}

bool Lateness::HasLargerInputs() {
  constexpr double kLarger = 1.02;
  const auto sizes_of = [](StepRef ref) -> const InputSizes& {
    return ref.file->digest->Get<InputSizes>();
  };
  const auto step_of = [&](StepRef ref) -> const InputSizes::OfStep& {
    return sizes_of(ref).steps[ref.index()];
  };
  std::size_t with_more = 0;
  for (std::size_t index = 0; index < late.size(); ++index)
    with_more += step_of(late[index]).elements > kLarger * step_of(on_time[index]).elements ? 1 : 0;
  if (with_more * 2 <= late.size()) return false;

  const std::vector<std::uint32_t>& own = step_of(late[example]).first;
  const std::vector<std::uint32_t>& other = step_of(on_time[example]).first;
  for (std::size_t index = 0; index < std::min(own.size(), other.size()); ++index) {
    const InputSizes::Sample& a = sizes_of(late[example]).samples[own[index]];
    const InputSizes::Sample& b = sizes_of(on_time[example]).samples[other[index]];
    if (a.op != b.op) break;
    if (a.dims == b.dims) continue;
    std::tie(larger, smaller) = std::pair(&a, &b);
    return true;
  }
  return false;
}

// A larger input slows the backward pass as it does the forward one. Little else does that to
// another rank in each step.
bool Lateness::GrowsInBothPasses() const {
  for (const Pass pass : {Pass::kForward, Pass::kBackward}) {
    Mean more;
    for (std::size_t index = 0; index < late.size(); ++index)
      more.Add(workloads_.Of(late[index]).In(pass).work -
               workloads_.Of(on_time[index]).In(pass).work);
    if (more.Rounded() * 6 < excess) return false;
  }
  return true;
}

// Without shapes or a GPU. A larger input lengthens both passes of the same operators, but not the
// update of the weights. A slower host lengthens that too, and a shared core shows in the queue.
bool Lateness::ComputesMoreOnHost() const {
  const double least_growth = ChangesRankOften(late) || OutlastsChance(inquiry_) ? 0.25 : 0.6;
  constexpr double kMostOfItInTheRest = 1.0 / 3;
  std::array<std::vector<double>, kPasses> ratios;
  std::vector<double> shared;
  for (std::size_t index = 0; index < late.size(); ++index) {
    const auto calls = [](StepRef ref) {
      const StepProfiles::Calls own = ref.file->digest->Get<StepProfiles>().calls[ref.index()];
      return std::pair(own.backward, own.others);
    };
    if (calls(late[index]) != calls(on_time[index])) continue;
    for (std::size_t pass = 0; pass < kPasses; ++pass)
      ratios[pass].push_back(Share(workloads_.Of(late[index]).passes[pass].work,
                                   workloads_.Of(on_time[index]).passes[pass].work));
    shared.push_back(late[index].file->digest->Get<CoreSharing>().stretch /
                     on_time[index].file->digest->Get<CoreSharing>().stretch);
  }
  if (shared.size() * 2 <= late.size()) return false;
  const auto middle = [](std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  };
  const auto ratio = [&](Pass pass) { return middle(ratios[static_cast<std::size_t>(pass)]); };
  const double both = std::min(ratio(Pass::kForward), ratio(Pass::kBackward));
  return both / std::max(1.0, middle(shared)) - 1 >= least_growth && ratio(Pass::kRest) > 0 &&
         ratio(Pass::kRest) - 1 <= kMostOfItInTheRest * (both - 1);
}

// On a noisy host some rank is last in every step, by about as much as any varies between steps.
bool Lateness::IsWithinJitter(bool counts_operators) const {
  constexpr double kDeviations = 3;
  if (on_time.size() < kFewSteps) return false;
  const ByLoad<Nanos> own = workloads_.ExcessOf(late[example]);
  const bool has_device = late[example].file->digest->Get<ReplayGraph>().has_device_work;
  if (has_device && OnDevice(own) >= OnHost(own)) return false;
  const FindingKind& collecting = KindNamed("garbage_collection");  // Rare and long, but no jitter.
  Mean usual;
  for (const StepRef ref : on_time) {
    const ByLoad<Nanos>& total = workloads_.Of(ref).total;
    usual.Add(std::max<Nanos>(0, OnHost(total) - LostTo(ref, collecting)) +
              (has_device || !counts_operators ? 0 : OnDevice(total)));
  }
  return static_cast<double>(excess) <
         kDeviations * usual.StandardError() * std::sqrt(static_cast<double>(usual.count()));
}

// On a busy host the operators' times scatter widely, while a pause between them stays plain.
bool Lateness::NarrowToPauses() {
  FindLateSteps(OnHost);
  const auto steps = std::ssize(inquiry_.job_steps);
  lost = std::min(lost, excess * std::ssize(late) / steps);
  return std::ssize(late) * 4 >= steps * 3 && !IsWithinJitter(false) &&
         Share(lost, inquiry_.mean_step) >= kLeastShareIfUnsteady;
}

bool Lateness::IsOnlyASlowerCore(bool is_steady) const {
  constexpr double kMostShareByChance = 0.25;
  if (is_steady &&
      (Share(lost, inquiry_.mean_step) >= kMostShareByChance || OutlastsChance(inquiry_)))
    return false;
  return Excess(inquiry_, late, on_time).IsLikeASlowerCore(inquiry_.mean_step - excess, excess);
}

void Lateness::Judge(bool is_rotating) {
  FindLateSteps(OnEither);
  if (late.empty()) return;
  std::set<std::size_t> latest;
  for (const StepRef ref : late) latest.insert(ref.file->worker);
  ranks = is_rotating ? latest.size() : std::ranges::count(is_late_, true);

  if (latest.size() > 1 && is_rotating && AreLateForCollections(*this)) {
    cause = Cause::kCollecting;
    return;
  }

  const std::size_t steps = inquiry_.job_steps.size();
  if (steps >= kFewSteps && late.size() < 2) return;
  const bool is_steady = !is_rotating && steps >= kFewSteps && late.size() * 4 >= steps * 3;
  const StepRef worst = late[example];
  const ByLoad<Nanos> own = workloads_.ExcessOf(worst);
  const bool has_shapes = worst.file->digest->Get<InputSizes>().steps[worst.index()].elements > 0;
  const bool is_on_device = worst.file->digest->Get<ReplayGraph>().has_device_work;
  const bool is_imbalance =
      OnDevice(own) * 2 >= OnHost(own) && (has_shapes     ? HasLargerInputs()
                                           : is_on_device ? is_rotating && GrowsInBothPasses()
                                                          : ComputesMoreOnHost());
  if (is_imbalance) lost = inquiry_.Saving(workloads_.ShareAmongPeers());
  if (Share(lost, inquiry_.mean_step) <
      (is_steady || larger != nullptr ? kLeastShare : kLeastShareIfUnsteady))
    return;
  if (!is_steady && larger == nullptr && IsWithinJitter(true) &&
      (is_on_device || is_imbalance || !NarrowToPauses()))
    return;
  if (!is_on_device && !is_imbalance && IsOnlyASlowerCore(is_steady)) return;
  // Narrowing may have chosen other steps.
  latest.clear();
  for (const StepRef ref : late) latest.insert(ref.file->worker);
  if (is_rotating) ranks = latest.size();
  cause = is_imbalance                       ? Cause::kImbalance
          : is_rotating && latest.size() > 1 ? Cause::kRotating
                                             : Cause::kStraggler;
}

Nanos Lateness::CountedIn(StepRef step) const {
  return cause == Cause::kNone || !is_late_[step.file->worker]
             ? 0
             : OnEither(workloads_.ExcessOf(step));
}

Finding Lateness::ToFinding() const {
  Finding finding{late[example], late[example].step->span, ranks, lost, inquiry_.mean_step};
  finding.evidence.Add(kLateSteps, late.size());
  finding.evidence.Add(kSteps, inquiry_.job_steps.size());
  return finding;
}

std::optional<Finding> Lateness::Explain(Cause wanted) const {
  if (cause != wanted) return std::nullopt;
  Finding finding = ToFinding();
  AddDifference(inquiry_, finding.evidence, late, on_time, excess);
  return finding;
}

std::string InHowManySteps(const Evidence& evidence) {
  return evidence.Integer(kLateSteps) == evidence.Integer(kSteps)
             ? ""
             : fmt::format(" in {} of {}", evidence.Integer(kLateSteps),
                           Counted(evidence.Integer(kSteps), "step"));
}

}  // namespace stepscope
