// Marks for `stepscope record`. Nothing has to be linked, and outside the recorder they do nothing.
// All may be called from any thread, but not from a signal handler. Names are copied.
#pragma once

#include <dlfcn.h>

#include <cstdlib>

namespace stepscope {

namespace detail {

template <typename... Arguments>
auto Find(const char* name) noexcept -> void (*)(Arguments...) {
  using Function = void (*)(Arguments...);
  const char* path = secure_getenv("STEPSCOPE_RECORDER_LIBRARY");
  void* library = path == nullptr ? nullptr : dlopen(path, RTLD_NOW);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  const Function nothing = [](Arguments...) {};
  return function == nullptr ? nothing : reinterpret_cast<Function>(function);
}

}  // namespace detail

// A named range in the timeline, for as long as the object lives.
class Scope {
 public:
  explicit Scope(const char* name) noexcept {
    static const auto begin = detail::Find<const char*, void*>("stepscope_begin");
    begin(name, this);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    static const auto end = detail::Find<void*>("stepscope_end");
    end(this);
  }
};

// A point on a line in the timeline.
inline void SetCounter(const char* name, double value) noexcept {
  static const auto set = detail::Find<const char*, double>("stepscope_counter");
  set(name, value);
}

// Call it from one thread, at the end of each step.
inline void EndStep() noexcept {
  static const auto end = detail::Find<>("stepscope_step");
  end();
}

// Asks for the recent history of all processes to be written. Returns at once.
inline void Dump() noexcept {
  static const auto dump = detail::Find<>("stepscope_dump");
  dump();
}

}  // namespace stepscope
