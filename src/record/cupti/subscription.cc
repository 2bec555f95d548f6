#include "record/cupti/subscription.h"

#include <array>
#include <atomic>
#include <chrono>
#include <utility>

#include "record/cupti/names.h"

namespace stepscope::cupti {
namespace {

// The plain kernel kind would make kernels run one at a time.
constexpr std::array kKinetoKinds = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                     CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                     CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER};
constexpr std::array kFurtherKinds = {CUPTI_ACTIVITY_KIND_CONTEXT, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                      CUPTI_ACTIVITY_KIND_SYNCHRONIZATION};

std::atomic<bool> clock_was_read = false;

// CUPTI's own clock is the same, except under WSL.
std::uint64_t ReadClock() {
  // Every launch comes here, so the flag is written only when it must be.
  if (!clock_was_read.load(std::memory_order_relaxed)) clock_was_read = true;
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void IgnoreCallback(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}

}  // namespace

void Subscription::Start(CUpti_BuffersCallbackRequestFunc request,
                         CUpti_BuffersCallbackCompleteFunc complete) {
  // We want no callbacks. Subscribing is how CUPTI's clients keep out of each other's way.
  CUpti_SubscriberHandle subscriber = nullptr;
  api_.Check(api_.subscribe(&subscriber, IgnoreCallback, nullptr), "start");
  subscriber_ = subscriber;
  api_.Check(api_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
             "use system thread ids");
  api_.Check(api_.register_clock(ReadClock), "use the host's clock");
  can_see_clock_ = UsesOurClock();
  api_.Check(api_.register_buffers(request, complete), "take buffers");
  for (const auto kind : kKinetoKinds) api_.Check(api_.enable(kind), "enable tracing");
  for (const auto kind : kFurtherKinds) api_.Check(api_.enable(kind), "enable tracing");
  SilenceCalls(CUPTI_CB_DOMAIN_RUNTIME_API, api_.switch_runtime_call);
  SilenceCalls(CUPTI_CB_DOMAIN_DRIVER_API, api_.switch_driver_call);
}

void Subscription::Cancel() {
  if (subscriber_ == nullptr) return;  // Whatever is enabled is someone else's.
  for (const auto kind : kKinetoKinds) api_.disable(kind);
  for (const auto kind : kFurtherKinds) api_.disable(kind);
  api_.unsubscribe(std::exchange(subscriber_, nullptr));
}

bool Subscription::IsTakenOver() const { return can_see_clock_ && !UsesOurClock(); }

void Subscription::Yield() const {
  for (const auto kind : kFurtherKinds) api_.disable(kind);
}

bool Subscription::UsesOurClock() const {
  clock_was_read = false;
  std::uint64_t time = 0;
  api_.get_timestamp(&time);
  return clock_was_read;
}

// Only saves the job time: the decoder skips these calls anyway.
void Subscription::SilenceCalls(CUpti_CallbackDomain domain, Api::CallSwitch* switch_call) const {
  if (switch_call == nullptr) return;
  const char* name = nullptr;
  for (std::uint32_t call = 1; api_.get_callback_name(domain, call, &name) == CUPTI_SUCCESS;
       ++call) {
    if (CallName(api_, domain, call).empty()) switch_call(call, 0);
  }
}

}  // namespace stepscope::cupti
