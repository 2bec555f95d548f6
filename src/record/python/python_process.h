#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace stepscope::python {

// An index into a process's functions. Equal functions have equal ids, and ids are never reused.
using FunctionId = uint32_t;

struct Function {
  std::string file;  // Valid UTF-8, as is the name.
  std::string name;  // Unqualified, as in tracebacks and in PyTorch's traces.
  int first_line = 0;
};

struct Frame {
  FunctionId function = 0;
  int line = 0;  // 0 if the instruction belongs to no line.

  bool operator==(const Frame&) const = default;
};

enum class Gil {
  kReleased,  // In native code, or blocked on something else.
  kHeld,
  kAwaited,
};

struct ThreadSample {
  pid_t thread = 0;  // The kernel's id.
  Gil gil = Gil::kReleased;
  // The stack changed while it was read. It is then empty, and the other members still hold.
  bool is_torn = false;
  std::vector<Frame> stack;  // Outermost first. Empty for a thread that runs no Python now.
};

struct Sample {
  std::vector<ThreadSample> threads;
  pid_t gil_holder = 0;  // 0 if nobody holds it.
};

enum class Outcome {
  kSampled,
  kTorn,       // The list of threads changed while it was read.
  kNoPython,   // Not one, not yet, or no longer. Asking again is cheap.
  kForbidden,  // By the system.
  kUnknownInterpreter,
  kGone,
};

// Another process's CPython, read from outside without pausing it. For one thread at a time.
class PythonProcess {
 public:
  // Reads nothing yet, so the process need not have started its interpreter.
  explicit PythonProcess(pid_t process);
  ~PythonProcess();

  // Overwrites `sample`, whose memory is reused. It has no threads unless the outcome is kSampled.
  Outcome Read(Sample& sample);

  // The reference lasts as long as this object.
  [[nodiscard]] const Function& FunctionOf(FunctionId id) const;
  // Ids count up from 0.
  [[nodiscard]] size_t FunctionCount() const;

  // Its threading.Thread.name, or empty if it has none or was not in the last sample. This takes
  // dozens of reads: ask when a thread is new and then seldom, not with every sample.
  [[nodiscard]] std::string ThreadName(pid_t thread);

  // After kForbidden or kUnknownInterpreter, a phrase that gives the cause and the way out.
  [[nodiscard]] const std::string& Problem() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stepscope::python
