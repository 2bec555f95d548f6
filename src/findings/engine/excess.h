#pragma once

#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "findings/engine/inquiry.h"
#include "symptoms/step_profile.h"

namespace stepscope {

// What some steps spend more time on than others, in the mean. Needs the digests' StepProfiles.
class Excess {
 public:
  Excess(const Inquiry& inquiry, std::span<const StepRef> slow, std::span<const StepRef> usual);

  struct Largest {
    [[nodiscard]] bool RestsOn(std::int64_t fewest_samples) const {
      return samples == 0 || samples >= fewest_samples;
    }

    std::string_view name;
    Nanos time = 0;
    Nanos usual = 0;  // What the other steps spend on it.
    std::string_view caller;
    std::int64_t samples = 0;  // In the slow steps. 0 if its time is exact.
  };
  // A function with too few samples to be named is passed over.
  [[nodiscard]] Largest Of(Activity activity) const;
  // The function or annotation that hardly runs in the other steps and has half of `extra`, or else
  // the call to a library that has. Nameless if there is neither.
  [[nodiscard]] Largest ExtraWork(Nanos extra) const;
  // Whether something doubles, and has a third of `rise` and twice the share of it that it has of a
  // usual step. A slower processor lengthens everything, though some operators more than others.
  [[nodiscard]] bool HasOwnCause(Nanos usual_step, Nanos rise,
                                 std::int64_t fewest_samples = 0) const;
  [[nodiscard]] bool IsLikeASlowerCore(Nanos usual_step, Nanos rise) const {
    return paused() * 2 < rise && !HasOwnCause(usual_step, rise);
  }

  // The innermost sampled function that holds `least` of the excess, its callees included, and
  // that takes at least twice its usual time.
  [[nodiscard]] Largest ScopeHolding(Nanos least) const;

  [[nodiscard]] bool is_sampled() const { return is_sampled_; }
  [[nodiscard]] Nanos on_device() const { return static_cast<Nanos>(on_device_); }
  // Unlike the step mark's own time, this leaves out waiting for collectives.
  [[nodiscard]] Nanos paused() const { return static_cast<Nanos>(paused_); }

 private:
  struct Sum {
    double slow = 0;
    double usual = 0;
    std::string_view caller;
    std::int64_t samples = 0;
  };

  [[nodiscard]] std::vector<Largest> AllOf(Activity activity) const;
  [[nodiscard]] Largest OwnScope() const;
  [[nodiscard]] bool IsWaiting(Activity activity, const Largest& part) const;

  std::map<std::pair<Activity, std::string_view>, Sum> sums_;
  double on_device_ = 0;
  double communicating_ = 0;
  double paused_ = 0;
  bool is_sampled_ = false;
};

}  // namespace stepscope
