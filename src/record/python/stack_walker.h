#pragma once

#include <vector>

#include "record/python/layouts.h"
#include "record/python/remote_memory.h"

namespace stepscope::python {

struct RawFrame {
  Address address = 0;
  Address code = 0;  // 0 for a shim, which only marks an entry from C.
  Address instruction = 0;

  bool operator==(const RawFrame&) const = default;
};

// Innermost first.
using RawStack = std::vector<RawFrame>;

// Where a thread's frames were last found.
struct StackHints {
  Address cframe = 0;
  AddressRange chunk;
  std::vector<Address> frames;
};

// Follows a thread's chain of frames. Each walk returns false if the chain does not hold together.
class StackWalker {
 public:
  StackWalker(RemoteMemory& memory, const PythonLayout& layout);

  // One look, which only a thread at rest is sure to survive.
  bool Glance(Address thread, StackHints& hints, RawStack& stack);
  // Copies the frames before and after reading which is innermost. Both copies must agree.
  bool WalkTwice(Address thread, StackHints& hints, RawStack& stack);

 private:
  void ExpectHead(Address thread, const StackHints& hints);
  void ExpectFrames(MemoryCopy& copy, const StackHints& hints) const;
  [[nodiscard]] std::optional<Address> Innermost(Address thread, StackHints& hints);
  bool Follow(MemoryCopy& copy, Address innermost, RawStack& stack) const;

  const PythonLayout& layout_;
  size_t thread_size_, frame_size_;
  MemoryCopy before_, head_, after_;
  RawStack second_;
};

}  // namespace stepscope::python
