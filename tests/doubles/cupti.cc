// Stands in for libcupti, and aborts if its client breaks one of the real library's rules.
//
// Names of calls come from the real CUPTI 12 at $FAKE_CUPTI_REAL. So does the walk through buffers,
// when this is built with CUDA 12's headers. $FAKE_CUPTI_VERSION changes the version, and the
// function named in $FAKE_CUPTI_FAIL fails.

#include <cupti_activity.h>
#include <cupti_version.h>
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

namespace {

struct Held {
  std::uint8_t* bytes = nullptr;
  std::size_t capacity = 0;
  std::size_t used = 0;
  std::uint8_t* unfinished = nullptr;  // The record of work that still runs.
};

struct State {
  std::mutex mutex;  // Held during callbacks.
  bool is_subscribed = false;
  bool uses_system_ids = false;
  std::uint64_t kinds = 0;
  std::atomic<CUpti_TimestampCallbackFunc> clock = nullptr;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::map<pid_t, Held> buffers;
  std::atomic<int> flushes = 0;
  std::atomic<std::size_t> dropped = 0;
  std::atomic<std::size_t> sizes[64] = {};  // Of records, by kind.
} state;

void Expect(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "CUPTI's client broke a rule: %s\n", rule);
  std::abort();
}

CUptiResult Outcome(std::string_view function) {
  const char* failing = std::getenv("FAKE_CUPTI_FAIL");
  return failing != nullptr && failing == function ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

void* Real(const char* function) {
  static void* const library = dlopen(std::getenv("FAKE_CUPTI_REAL"), RTLD_LAZY | RTLD_DEEPBIND);
  Expect(library != nullptr, "the real library can be opened");
  return dlsym(library, function);
}
#define REAL(function) reinterpret_cast<decltype(&(function))>(Real(#function))

// CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER is on by default in 13, and absent from 12.1.
Held& OwnBuffer() { return state.buffers[CUPTI_API_VERSION >= 130000 ? gettid() : 0]; }

void Return(Held& held) {
  if (held.bytes != nullptr) state.complete(nullptr, 0, held.bytes, held.capacity, held.used);
  held = {};
}

}  // namespace

// For the job, in place of a device.
extern "C" {

void FakeCuptiAdd(const void* record, std::size_t size, bool has_ended) {
  const std::lock_guard lock(state.mutex);
  const CUpti_ActivityKind kind = static_cast<const CUpti_Activity*>(record)->kind;
  if ((state.kinds >> kind & 1) == 0) return;
  state.sizes[kind] = size;
  Held& held = OwnBuffer();
  if (held.used + size > held.capacity) Return(held);
  if (held.bytes == nullptr) {
    std::size_t most_records = 0;
    state.request(&held.bytes, &held.capacity, &most_records);
    Expect(held.bytes != nullptr, "buffers are never refused");
    Expect(reinterpret_cast<std::uintptr_t>(held.bytes) % 8 == 0, "buffers are aligned");
  }
  std::memcpy(held.bytes + held.used, record, size);
  if (!has_ended) held.unfinished = held.bytes + held.used;
  held.used += size;
}

// Completes the unfinished record, unless a forced flush has taken it.
void FakeCuptiFinish(const void* record, std::size_t size) {
  const std::lock_guard lock(state.mutex);
  Held& held = OwnBuffer();
  if (held.unfinished != nullptr) std::memcpy(held.unfinished, record, size);
  held.unfinished = nullptr;
}

int FakeCuptiFlushes() { return state.flushes; }

void FakeCuptiDrop(std::size_t count) { state.dropped += count; }

std::uint32_t FakeCuptiThread() { return state.uses_system_ids ? gettid() : 1; }

bool FakeCuptiIsEnabled(CUpti_ActivityKind kind) {
  const std::lock_guard lock(state.mutex);
  return (state.kinds >> kind & 1) != 0;
}

bool FakeCuptiHoldsRecords() {
  const std::lock_guard lock(state.mutex);
  return OwnBuffer().bytes != nullptr;
}
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  Expect(std::getenv("FAKE_CUDA_STUB") == nullptr, "a driver works");
  const char* other = std::getenv("FAKE_CUPTI_VERSION");
  *version =
      other != nullptr ? static_cast<int>(std::strtol(other, nullptr, 10)) : CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** str) {
  return REAL(cuptiGetResultString)(result, str);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char** name) {
  return REAL(cuptiGetCallbackName)(domain, cbid, name);
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  const CUpti_TimestampCallbackFunc clock = state.clock;
  if (clock == nullptr) return REAL(cuptiGetTimestamp)(timestamp);
  *timestamp = clock();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc, void*) {
  const std::lock_guard lock(state.mutex);
  if (state.is_subscribed) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state.is_subscribed = true;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&state);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  const std::lock_guard lock(state.mutex);
  Expect(subscriber != nullptr, "only a subscriber unsubscribes");
  state.is_subscribed = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  state.uses_system_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  return Outcome(__func__);
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp) {
  state.clock = funcTimestamp;
  return Outcome(__func__);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  const std::lock_guard lock(state.mutex);
  state.request = funcBufferRequested;
  state.complete = funcBufferCompleted;
  return Outcome(__func__);
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const std::lock_guard lock(state.mutex);
  Expect(kind != CUPTI_ACTIVITY_KIND_KERNEL, "kernels are left to run concurrently");
  Expect(state.request != nullptr, "buffers are offered first");
  state.kinds |= 1ULL << kind;
  return Outcome(__func__);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::lock_guard lock(state.mutex);
  state.kinds &= ~(1ULL << kind);
  return CUPTI_SUCCESS;
}

#if CUPTI_API_VERSION >= 130000
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t enable) {
  constexpr CUpti_CallbackId kLaunchKernel = 307;
  Expect(enable != 0 || cbid != kLaunchKernel, "launches stay on");
  return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  Expect(gettid() != getpid(), "the job's own thread is not made to flush");
  const std::lock_guard lock(state.mutex);
  for (auto& [thread, held] : state.buffers) {
    if (flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || held.unfinished == nullptr) Return(held);
  }
  ++state.flushes;
  return Outcome(__func__);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = state.dropped.exchange(0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity** record) {
  if constexpr (CUPTI_API_VERSION < 130000)
    return REAL(cuptiActivityGetNextRecord)(buffer, validBufferSizeBytes, record);
  std::uint8_t* next = buffer;
  if (*record != nullptr)
    next = reinterpret_cast<std::uint8_t*>(*record) + state.sizes[(*record)->kind];
  if (next >= buffer + validBufferSizeBytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}
