#include "findings/engine/excess.h"

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "facts/host/sampled_frames.h"
#include "read/dialect/communication.h"
#include "read/dialect/job_signs.h"

namespace stepscope {

Excess::Excess(const Inquiry& inquiry, std::span<const StepRef> slow,
               std::span<const StepRef> usual) {
  for (const bool is_slow : {true, false}) {
    const std::span<const StepRef> steps = is_slow ? slow : usual;
    const auto part = [&](Nanos time) {
      return static_cast<double>(time) / static_cast<double>(steps.size());
    };
    const int sign = is_slow ? 1 : -1;
    for (const StepRef ref : steps) {
      on_device_ +=
          sign * part(ref.step->PartTime(Part::kCompute) + ref.step->PartTime(Part::kMemcpy));
      communicating_ += sign * part(ref.step->PartTime(Part::kComm));
      paused_ += sign * part(inquiry.Shared<Workloads>().Of(ref).total[Load::kPause]);
      const auto& profiles = ref.file->digest->Get<StepProfiles>();
      is_sampled_ = is_sampled_ || profiles.is_sampled;
      for (const TimeSpent& spent : profiles.by_step[ref.index()]) {
        Sum& sum = sums_
                       .try_emplace({spent.activity, profiles.names[spent.name]},
                                    Sum{.caller = profiles.names[spent.caller]})
                       .first->second;
        (is_slow ? sum.slow : sum.usual) += part(spent.time);
        if (is_slow) sum.samples += spent.samples;
      }
    }
  }
}

std::vector<Excess::Largest> Excess::AllOf(Activity activity) const {
  std::vector<Largest> all;
  for (const auto& [key, sum] : sums_) {
    const auto time = static_cast<Nanos>(sum.slow - sum.usual);
    if (key.first == activity && time > 0 &&
        (sum.samples == 0 || sum.samples >= kFewestSamplesToName))
      all.push_back({key.second, time, static_cast<Nanos>(sum.usual), sum.caller, sum.samples});
  }
  return all;
}

Excess::Largest Excess::Of(Activity activity) const {
  const std::vector<Largest> all = AllOf(activity);
  return all.empty() ? Largest() : std::ranges::max(all, {}, &Largest::time);
}

// Of callers and callees that are about as large, the one whose name tells most, or the innermost.
Excess::Largest Excess::OwnScope() const {
  constexpr Nanos kHardlyOneIn = 50;
  std::vector<Largest> own = AllOf(Activity::kScope);
  std::erase_if(own, [](const Largest& scope) {
    return scope.usual * kHardlyOneIn > scope.usual + scope.time;
  });
  if (own.empty()) return {};
  const Nanos most = std::ranges::max(own, {}, &Largest::time).time;
  return std::ranges::max(own, {}, [&](const Largest& scope) {
    const auto self = sums_.find({Activity::kUserCode, scope.name});
    return std::tuple(scope.time * 4 >= most * 3, ChoreNamed(scope.name) != Chore::kUnknown,
                      self != sums_.end() && self->second.slow * 2 >= static_cast<double>(most),
                      scope.time);
  });
}

Excess::Largest Excess::ExtraWork(Nanos extra) const {
  for (const Largest& work : {OwnScope(), Of(Activity::kLibraryCall)}) {
    if (work.time * 2 >= extra) return work;
  }
  return {};
}

// A call to another rank also holds the time that it takes to wake that one, and the step's mark
// all waiting outside calls.
bool Excess::IsWaiting(Activity activity, const Largest& part) const {
  const bool is_mark = activity == Activity::kHostCall && part.name.empty();
  return NamesCollectiveCall(part.name) ||
         (is_mark && communicating_ * 2 >= static_cast<double>(part.time));
}

bool Excess::HasOwnCause(Nanos usual_step, Nanos rise, std::int64_t fewest_samples) const {
  using enum Activity;
  return std::ranges::any_of(std::array{kDeviceWork, kHostCall, kUserCode, kLoading, kCompiling},
                             [&](Activity activity) {
                               const Largest part = Of(activity);
                               return !IsWaiting(activity, part) && part.RestsOn(fewest_samples) &&
                                      part.time * 3 >= rise && part.time >= part.usual &&
                                      Share(part.time, rise) >= 2 * Share(part.usual, usual_step);
                             });
}

Excess::Largest Excess::ScopeHolding(Nanos least) const {
  Largest tightest;
  for (const auto& [key, sum] : sums_) {
    const auto time = static_cast<Nanos>(sum.slow - sum.usual);
    const auto usual = static_cast<Nanos>(sum.usual);
    if (key.first == Activity::kScope && sum.samples >= kFewestSamplesToName &&
        time >= std::max(least, usual) &&
        (tightest.name.empty() || time + usual < tightest.time + tightest.usual))
      tightest = {key.second, time, usual, "", sum.samples};
  }
  return tightest;
}

}  // namespace stepscope
