#pragma once

#include "record/cupti/api.h"

namespace stepscope::cupti {

// Our claim on CUPTI, of which a process has one, and the records that we ask of it.
class Subscription {
 public:
  explicit Subscription(const Api& api) : api_(api) {}

  // Throws on failure, after which Cancel undoes what was done.
  void Start(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete);
  void Cancel();

  // Newer releases of Kineto take CUPTI's buffers without subscribing. They also replace its clock,
  // which gives them away.
  [[nodiscard]] bool IsTakenOver() const;
  // Turns off only the records that Kineto would neither use nor turn off.
  void Yield() const;

 private:
  [[nodiscard]] bool UsesOurClock() const;
  void SilenceCalls(CUpti_CallbackDomain domain, Api::CallSwitch* switch_call) const;

  const Api& api_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  bool can_see_clock_ = false;
};

}  // namespace stepscope::cupti
