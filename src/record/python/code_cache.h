#pragma once

#include <array>
#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>

#include "record/python/interpreter.h"
#include "record/python/line_table.h"
#include "record/python/objects.h"
#include "record/python/python_process.h"
#include "record/python/stack_walker.h"

namespace stepscope::python {

// Gives equal functions one id.
class FunctionTable {
 public:
  FunctionId Intern(Function function);
  [[nodiscard]] const std::deque<Function>& all() const { return functions_; }

 private:
  std::deque<Function> functions_;
  std::map<std::tuple<int, std::string_view, std::string_view>, FunctionId> ids_;
};

// A thread's last stack. Most of it is the same in the next sample, and keeps its names.
struct NamedStack {
  struct Entry {
    RawFrame raw;
    std::optional<Frame> frame;  // Null for CPython's own.
    bool is_settled = false;
  };

  [[nodiscard]] bool Equals(const RawStack& raw) const;

  std::vector<Entry> entries;  // Outermost first.
  uint64_t checked_in = 0;     // The sample in which none kept its name.
};

// Names frames. A code object may be freed and another take its address, and even its strings'
// addresses, so what is cached is compared with the process again:
//
//   new, generated or once replaced    header and texts, in every sample
//   otherwise, in a frame that moved   header
//   otherwise                          header and texts, now and then
class CodeCache {
 public:
  CodeCache(RemoteMemory& memory, const FoundInterpreter& interpreter, FunctionTable& functions);

  void BeginSample();
  // Makes `stack` that of `raw`. False if a frame has no sound code object.
  bool Resolve(const RawStack& raw, NamedStack& stack);

 private:
  struct Header {
    Address type = 0, file = 0, name = 0, lines = 0;
    int64_t instructions = 0;
    int first_line = 0;

    bool operator==(const Header&) const = default;
  };

  struct Code {
    Header header;
    std::array<RemoteBytes, 3> texts;
    LineTable lines;
    FunctionId function = 0;
    bool is_trampoline = false;
    bool is_short_lived = false;
    uint64_t confirmations = 0;
    uint64_t checked_in = 0, texts_checked_in = 0;  // Samples.

    [[nodiscard]] bool IsSettled() const;
  };

  struct Check {
    Address address = 0;
    bool with_texts = false;
  };

  void PlanCheck(Address address);
  bool RunChecks();
  bool RunCheck(const Check& check);
  [[nodiscard]] std::optional<Code> ReadCode(const Header& header);
  [[nodiscard]] std::optional<int> LineOf(const RawFrame& frame, const Code& code) const;

  RemoteMemory& memory_;
  const FoundInterpreter& interpreter_;
  FunctionTable& functions_;
  size_t header_size_;
  MemoryCopy copy_;
  std::unordered_map<Address, Code> codes_;
  std::vector<Check> checks_;
  uint64_t sample_ = 0;
};

}  // namespace stepscope::python
