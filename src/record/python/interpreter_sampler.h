#pragma once

#include <unordered_map>

#include "record/python/code_cache.h"
#include "record/python/gil_waiters.h"
#include "record/python/stack_walker.h"
#include "record/python/thread_list.h"

namespace stepscope::python {

// Samples an interpreter that has been found.
class InterpreterSampler {
 public:
  InterpreterSampler(RemoteMemory& memory, FoundInterpreter interpreter, FunctionTable& functions);
  InterpreterSampler(const InterpreterSampler&) = delete;
  InterpreterSampler& operator=(const InterpreterSampler&) = delete;

  // kSampled, kTorn or kNoPython.
  Outcome Read(Sample& sample);
  [[nodiscard]] std::string ThreadName(pid_t thread);

 private:
  struct Thread {
    ThreadState state;
    pid_t id = 0;
    uint64_t seen_in = 0;  // A sample.
    bool is_whole = false;
    StackHints hints;
    NamedStack stack;
  };

  Thread& Track(const ThreadState& state);
  bool ReadStack(Thread& thread, bool is_running);
  void Report(Sample& sample);

  RemoteMemory& memory_;
  FoundInterpreter interpreter_;
  ThreadList list_;
  StackWalker walker_;
  CodeCache codes_;
  GilWaiters waiters_;
  std::unordered_map<Address, Thread> threads_;
  RawStack raw_;
  uint64_t sample_ = 0;
  uint64_t switches_ = 0;
  Address active_threads_ = 0;  // threading._active
};

}  // namespace stepscope::python
