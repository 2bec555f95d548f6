// An observer of PyTorch's operators that does nothing, and so costs what any observer must.

#include <ATen/record_function.h>

extern "C" [[gnu::visibility("default")]] void add_observer(bool needs_inputs) {
  at::addGlobalCallback(
      at::RecordFunctionCallback(
          [](const at::RecordFunction&) { return std::unique_ptr<at::ObserverContext>(); },
          [](const at::RecordFunction&, at::ObserverContext*) {})
          .needsInputs(needs_inputs));
}

// The recorder's too.
extern "C" [[gnu::visibility("default")]] void remove_observers() { at::clearGlobalCallbacks(); }
