#pragma once

#include <unordered_map>

#include "record/python/code_cache.h"
#include "record/python/gil_waiters.h"
#include "record/python/stack_walker.h"
#include "record/python/thread_list.h"

namespace stepscope::python {

// Samples an interpreter that has been found.
class Sampler {
 public:
  Sampler(RemoteMemory& memory, Interpreter interpreter, FunctionTable& functions);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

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
    RawStack raw;
    std::vector<Frame> stack;
  };

  Thread& Track(const ThreadState& state);
  bool ReadStack(Thread& thread, bool is_running);
  void Report(Sample& sample);

  RemoteMemory& memory_;
  Interpreter interpreter_;
  ThreadList list_;
  StackWalker walker_;
  CodeCache codes_;
  GilWaiters waiters_;
  std::unordered_map<Address, Thread> threads_;
  std::unordered_map<pid_t, size_t> places_;
  RawStack raw_;
  uint64_t sample_ = 0;
  uint64_t switches_ = 0;
  Address active_threads_ = 0;  // threading._active
};

}  // namespace stepscope::python
