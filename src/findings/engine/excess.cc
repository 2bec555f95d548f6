#include "findings/engine/excess.h"

#include <span>

#include "facts/host/sampled_frames.h"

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

Excess::Largest Excess::Find(Activity activity, bool is_own) const {
  constexpr double kHardly = 0.02;
  Largest largest;
  for (const auto& [key, sum] : sums_) {
    const auto time = static_cast<Nanos>(sum.slow - sum.usual);
    if (sum.samples > 0 && sum.samples < kFewestSamplesToName) continue;
    if (key.first == activity && time > largest.time &&
        (!is_own || sum.usual <= kHardly * sum.slow))
      largest = {key.second, time, static_cast<Nanos>(sum.usual), sum.caller, sum.samples};
  }
  return largest;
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
