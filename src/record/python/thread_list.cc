#include "record/python/thread_list.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace stepscope::python {
namespace {

constexpr size_t kMostInterpreters = 1024;
constexpr size_t kMostThreadStates = 8192;

// Where glibc's struct pthread holds the kernel's id.
#ifdef __x86_64__
constexpr size_t kHandleToId = 720;
#else
constexpr size_t kHandleToId = 208;
#endif

}  // namespace

const char* ThreadList::Visit(AddressRange range) {
  visited_.push_back(range);
  return copy_.At(range);
}

std::optional<Address> ThreadList::VisitPointer(Address address) {
  const char* bytes = Visit({address, 8});
  return bytes ? std::optional(Load(bytes)) : std::nullopt;
}

Outcome ThreadList::Read() {
  const PythonLayout& layout = interpreter_.layout;
  copy_.Clear();
  for (const AddressRange range : visited_) copy_.Expect(range);
  MemoryCopy::Fetch({&copy_});
  visited_.clear();

  auto next = VisitPointer(interpreter_.runtime + layout.runtime_interpreters);
  if (next.value_or(0) == 0) return Outcome::kNoPython;
  // The main interpreter is the oldest, and so the last.
  for (size_t count = 0; next != 0; ++count) {
    if (!next || count == kMostInterpreters) return Outcome::kTorn;
    main_ = *next;
    next = VisitPointer(main_ + layout.interpreter_next);
  }
  return ReadGil() && ReadThreads() ? Outcome::kSampled : Outcome::kTorn;
}

bool ThreadList::ReadGil() {
  const PythonLayout& layout = interpreter_.layout;
  const std::optional<Address> start = layout.runtime_gil != 0
                                           ? interpreter_.runtime + layout.runtime_gil
                                           : VisitPointer(main_ + layout.interpreter_gil);
  gil_ = {.place = {start.value_or(0), layout.gil_size}};
  if (start == 0) return true;  // The interpreter is still starting.
  const char* gil = Visit(gil_.place);
  if (!gil) return false;
  gil_.last_holder = Load(gil, layout.gil_holder);
  gil_.is_locked = Load<int>(gil, layout.gil_locked) == 1;
  gil_.switches = Load(gil, layout.gil_switches);
  gil_.waiter_words[0] = Load<uint32_t>(gil, layout.gil_condition + 36);
  gil_.waiter_words[1] = Load<uint32_t>(gil, layout.gil_condition + 28);
  return true;
}

bool ThreadList::ReadThreads() {
  const PythonLayout& layout = interpreter_.layout;
  const size_t size = 8 + std::max({layout.thread_next, layout.thread_interpreter,
                                    layout.thread_handle, layout.thread_native_id});
  threads_.clear();
  const auto first = VisitPointer(main_ + layout.interpreter_threads);
  if (!first) return false;
  for (Address address = *first, previous = 0; address != 0;) {
    const char* state = Visit({address, size});
    if (!state || threads_.size() == kMostThreadStates ||
        Load(state, kThreadPrevious) != previous ||
        Load(state, layout.thread_interpreter) != main_) {
      return false;
    }
    ThreadState& thread =
        threads_.emplace_back(ThreadState{address, Load(state, layout.thread_handle)});
    previous = std::exchange(address, Load(state, layout.thread_next));
    if (layout.thread_native_id != 0) {
      thread.claimed_id = Load<pid_t>(state, layout.thread_native_id);
    } else if (const char* id = Visit({thread.handle + kHandleToId, sizeof(pid_t)})) {
      thread.claimed_id = Load<pid_t>(id);
    }
  }
  return true;
}

pid_t ThreadList::IdOf(const ThreadState& thread) {
  const auto exists = [&](pid_t id) {
    return id > 0 &&
           access(fmt::format("/proc/{}/task/{}", memory_.process(), id).c_str(), F_OK) == 0;
  };
  if (exists(thread.claimed_id)) return thread.claimed_id;
  // After a fork, early releases of 3.11 still claim the parent's id.
  const pid_t id = memory_.Value<pid_t>(thread.handle + kHandleToId).value_or(0);
  // Both agree on an id that we cannot see if the job has a namespace of its own.
  return id > 0 && (id == thread.claimed_id || exists(id)) ? id : 0;
}

}  // namespace stepscope::python
