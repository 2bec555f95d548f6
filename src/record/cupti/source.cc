// The life of the GPU source, from the driver's first call to the job's exit.

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>

#include "record/cupti/api.h"
#include "record/cupti/buffer_queue.h"
#include "record/cupti/decoder.h"
#include "record/cupti/driver.h"
#include "record/cupti/find_cupti.h"
#include "record/cupti/subscription.h"
#include "record/job/interface.h"

namespace stepscope::cupti {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFlushPeriod{100};
constexpr std::chrono::seconds kLongestExit{5};

// `record` sets it, to come well before its own verdict of a hang.
std::chrono::seconds StallLimit() {
  const char* text = std::getenv("STEPSCOPE_GPU_STALL_SECONDS");
  const int seconds = text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : 0;
  return std::chrono::seconds(seconds > 0 ? seconds : 150);
}

void SayStopped(const char* reason) {
  std::fprintf(stderr, "stepscope: Recording goes on without the GPU in process %d: %s.\n",
               getpid(), reason);
}

class Source;
// CUPTI's callbacks carry no pointer. Never freed, as they may come until the process ends.
Source* source = nullptr;
std::atomic<bool> is_cupti_in_use = false;

class Source {
 public:
  void Start() {
    try {
      subscription_.Start(LendBuffer, TakeBuffer);
      StartThread();
    } catch (...) {
      subscription_.Cancel();
      throw;
    }
    // Registered after CUPTI's own handlers, so it runs before them.
    std::atexit([] { source->Finish(); });
  }

 private:
  // Refusing a buffer crashes CUPTI before 12.9, so memory is bounded when buffers come back.
  static void LendBuffer(std::uint8_t** bytes, std::size_t* size, std::size_t* most_records) {
    *bytes = static_cast<std::uint8_t*>(std::malloc(Buffer::kCapacity));
    *size = *bytes != nullptr ? Buffer::kCapacity : 0;
    *most_records = 0;
    if (*bytes != nullptr) ++source->lent_;
  }

  static void TakeBuffer(CUcontext, std::uint32_t, std::uint8_t* bytes, std::size_t,
                         std::size_t size) {
    Buffer buffer{decltype(Buffer::bytes)(bytes), size};
    --source->lent_;
    if (source->IsForked() || source->queue_.TryPush(buffer)) return;
    source->api_.ForEachRecord(buffer.Records(),
                               [](const CUpti_Activity&) { ++source->discarded_; });
  }

  // A child has neither our thread nor a usable CUDA, and our locks may be held for good.
  [[nodiscard]] bool IsForked() const { return getpid() != process_; }

  void StartThread() {
    // The thread inherits the mask, so the job's signals never land on it.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const auto run = [](void*) -> void* {
      source->Run();
      return nullptr;
    };
    const int error = pthread_create(&thread_, nullptr, run, nullptr);
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (error != 0) throw std::runtime_error("a thread could not be started");
    pthread_setname_np(thread_, "stepscope-gpu");
  }

  void Run() {
    try {
      Collect();
    } catch (const std::exception& error) {
      SayStopped(error.what());
      subscription_.Cancel();
    }
  }

  void Collect() {
    Clock::time_point next_flush = Clock::now() + kFlushPeriod;
    Clock::time_point stalled_since = Clock::now();
    for (bool is_running = true; is_running;) {
      is_running = queue_.WaitUntil(next_flush);
      if (subscription_.IsTakenOver()) {
        // Flushing for it would use up its buffers and end its trace early.
        SayStopped("another profiler, such as torch.profiler, has taken over CUPTI");
        return subscription_.Yield();
      }
      const Clock::time_point now = Clock::now();
      if (now >= next_flush || !is_running) {
        // A kernel that hangs holds back the records around it. Force frees them, but loses it for
        // good, even if it was only a collective that waited for a late rank.
        const bool forces = !is_running || now - stalled_since > stall_limit_;
        api_.Check(api_.flush(forces ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0), "flush");
        if (forces || lent_ == 0) stalled_since = now;
        next_flush = Clock::now() + kFlushPeriod;
        CountLosses();
      }
      for (const Buffer& buffer : queue_.TakeAll()) {
        // Calls alone are no progress: each thread may have its own buffers, and NCCL's watchdog
        // goes on filling its with queries throughout a hang.
        if (decoder_.Decode(buffer.Records())) stalled_since = now;
      }
    }
  }

  void CountLosses() {
    std::size_t dropped = 0;
    api_.get_dropped(nullptr, 0, &dropped);
    dropped += discarded_.exchange(0);
    if (dropped > 0) stepscope_dropped(dropped);
  }

  // Waits neither for the device nor, beyond a limit, for a CUPTI that is stuck.
  void Finish() {
    if (IsForked()) return;
    queue_.Close();
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += kLongestExit.count();
    pthread_timedjoin_np(thread_, nullptr, &deadline);
  }

  const pid_t process_ = getpid();
  const std::chrono::seconds stall_limit_ = StallLimit();
  const Driver driver_;  // Before CUPTI is touched.
  const Api api_{OpenCupti(driver_.major_version())};
  Subscription subscription_{api_};
  Decoder decoder_{api_, driver_};
  BufferQueue queue_;
  std::atomic<int> lent_ = 0;               // Buffers that CUPTI holds.
  std::atomic<std::size_t> discarded_ = 0;  // Records for which the queue had no room.
  pthread_t thread_{};
};

}  // namespace
}  // namespace stepscope::cupti

// The driver calls this from cuInit, in the library that CUDA_INJECTION64_PATH names. It always
// reports success, so that CUDA starts whatever became of us.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  namespace cupti = stepscope::cupti;
  static std::atomic_flag has_started;
  if (has_started.test_and_set()) return 1;
  try {
    cupti::source = new cupti::Source;
    cupti::source->Start();
    cupti::is_cupti_in_use = true;
  } catch (const cupti::TakenError& error) {
    cupti::is_cupti_in_use = true;
    cupti::SayStopped(error.what());
  } catch (const std::exception& error) {
    cupti::SayStopped(error.what());
  }
  return 1;
}

// By us or by another tool. If not, stepscope_profiler.py gives it to PyTorch's profiler.
extern "C" [[gnu::visibility("default")]] int stepscope_cupti_is_in_use() {
  return stepscope::cupti::is_cupti_in_use ? 1 : 0;
}
