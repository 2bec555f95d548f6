#include "record/python/gil_waiters.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>

namespace stepscope::python {
namespace {

// Files of further threads are opened for each look, since descriptors are limited.
constexpr size_t kMostOpenThreads = 8;

}  // namespace

std::optional<size_t> GilWaiters::CountWaiters(const GilState& gil) {
  // Below the count, glibc keeps three flags. The GIL's always say: private, monotonic, alive.
  for (size_t i = 0; i < 2; ++i) may_be_counter_[i] &= (gil.waiter_words[i] & 7) == 2;
  if (may_be_counter_[0] == may_be_counter_[1]) return std::nullopt;
  return gil.waiter_words[may_be_counter_[0] ? 0 : 1] >> 3;
}

GilWaiters::Activity GilWaiters::ActivityOf(pid_t thread, AddressRange gil) {
  Descriptor& file = system_calls_[thread];
  if (!file) {
    const std::string path = fmt::format("/proc/{}/task/{}/syscall", process_, thread);
    file = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  }
  // Either "running", or the call's number and its arguments.
  char text[64] = {};
  const bool is_read = pread(file.get(), text, sizeof text - 1, 0) > 0;
  if (!is_read || system_calls_.size() > kMostOpenThreads) Forget(thread);
  if (!is_read) return Activity::kElsewhere;
  if (text[0] == 'r') return Activity::kRunnable;
  char* arguments = nullptr;
  const bool is_futex = std::strtol(text, &arguments, 10) == SYS_futex;
  return is_futex && std::strtoull(arguments, nullptr, 16) - gil.start < gil.size
             ? Activity::kOnGil
             : Activity::kElsewhere;
}

void GilWaiters::Mark(const GilState& gil, std::vector<ThreadSample>& threads) {
  // While the GIL is free, a waiter lacks only a core.
  if (!gil.is_locked) return;
  const std::optional<size_t> waiters = CountWaiters(gil);
  if (waiters == 0) return;
  const auto others = std::ranges::count(threads, Gil::kReleased, &ThreadSample::gil);
  const bool do_all_wait = waiters == static_cast<size_t>(others);

  size_t found = 0;
  runnable_.clear();
  for (ThreadSample& thread : threads) {
    if (thread.gil == Gil::kHeld) continue;
    const Activity activity = do_all_wait ? Activity::kOnGil : ActivityOf(thread.thread, gil.place);
    if (activity == Activity::kRunnable) runnable_.push_back(&thread);
    if (activity != Activity::kOnGil) continue;
    thread.gil = Gil::kAwaited;
    if (++found == waiters) return;
  }
  // A waiter wakes every few milliseconds to ask again, and then looks like one in native code.
  if (found + runnable_.size() != waiters) return;
  for (ThreadSample* thread : runnable_) thread->gil = Gil::kAwaited;
}

}  // namespace stepscope::python
