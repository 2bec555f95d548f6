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
    std::string_view name;
    Nanos time = 0;
    Nanos usual = 0;  // What the other steps spend on it.
    std::string_view caller;
    std::int64_t samples = 0;  // In the slow steps. 0 if its time is exact.
  };
  // A function with too few samples to be named is passed over.
  [[nodiscard]] Largest Of(Activity activity) const { return Find(activity, false); }
  // The largest function or annotation that hardly runs in the other steps.
  [[nodiscard]] Largest OwnScope() const { return Find(Activity::kScope, true); }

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

  [[nodiscard]] Largest Find(Activity activity, bool is_own) const;

  std::map<std::pair<Activity, std::string_view>, Sum> sums_;
  double on_device_ = 0;
  double paused_ = 0;
  bool is_sampled_ = false;
};

}  // namespace stepscope
