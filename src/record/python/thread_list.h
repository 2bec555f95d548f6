#pragma once

#include <vector>

#include "record/python/interpreter.h"
#include "record/python/python_process.h"

namespace stepscope::python {

struct ThreadState {
  Address address = 0;
  Address handle = 0;  // Its pthread_t.
  pid_t claimed_id = 0;

  bool operator==(const ThreadState&) const = default;
};

struct GilState {
  AddressRange place;
  Address last_holder = 0;
  bool is_locked = false;
  uint64_t switches = 0;
  // Two words of its condition variable. Which of them counts the waiters depends on glibc's age.
  uint32_t waiter_words[2] = {};
};

// The main interpreter's threads, and its GIL.
class ThreadList {
 public:
  ThreadList(RemoteMemory& memory, const FoundInterpreter& interpreter)
      : memory_(memory), interpreter_(interpreter), copy_(memory) {}

  // kSampled, kTorn or kNoPython.
  Outcome Read();
  // The kernel's id, or 0 if the thread has none now.
  [[nodiscard]] pid_t IdOf(const ThreadState& thread);

  [[nodiscard]] Address main_interpreter() const { return main_; }
  [[nodiscard]] const std::vector<ThreadState>& threads() const { return threads_; }
  [[nodiscard]] const GilState& gil() const { return gil_; }

 private:
  // These reads are expected again in the next sample.
  const char* Visit(AddressRange range);
  std::optional<Address> VisitPointer(Address address);
  bool ReadGil();
  bool ReadThreads();

  RemoteMemory& memory_;
  const FoundInterpreter& interpreter_;
  MemoryCopy copy_;
  std::vector<AddressRange> visited_;
  Address main_ = 0;
  std::vector<ThreadState> threads_;
  GilState gil_;
};

}  // namespace stepscope::python
