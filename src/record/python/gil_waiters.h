#pragma once

#include <unordered_map>

#include "process/descriptor.h"
#include "record/python/python_process.h"
#include "record/python/thread_list.h"

namespace stepscope::python {

// Tells which threads wait for the GIL. CPython does not record it, but its condition variable
// counts them, and the kernel says on which address a thread sleeps.
class GilWaiters {
 public:
  explicit GilWaiters(pid_t process) : process_(process) {}

  // Turns kReleased into kAwaited where that is so.
  void Mark(const GilState& gil, std::vector<ThreadSample>& threads);
  void Forget(pid_t thread) { system_calls_.erase(thread); }

 private:
  enum class Activity { kOnGil, kRunnable, kElsewhere };

  // Null if it cannot be told.
  std::optional<size_t> CountWaiters(const GilState& gil);
  Activity ActivityOf(pid_t thread, AddressRange gil);

  pid_t process_;
  bool may_be_counter_[2] = {true, true};
  std::unordered_map<pid_t, Descriptor> system_calls_;
  std::vector<ThreadSample*> runnable_;
};

}  // namespace stepscope::python
