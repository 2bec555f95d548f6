// Passes PyTorch's operators to the rings. PyTorch's classes change between releases, so
// stepscope_shim.py builds this file against the one that the job uses.

#include <ATen/record_function.h>
#include <torch/version.h>

#include <atomic>
#include <cstring>

#include "record/job/interface.h"
#include "record/torch/collectives.h"
#include "record/torch/encoding.h"

namespace stepscope {
namespace {

// Several optimizers after one backward pass end one step, and so does one that wraps another.
class OptimizerSteps {
 public:
  void NoteBackward() {
    if (state_.load(std::memory_order_relaxed) != kDue) state_ = kDue;
  }
  void Begin() { ++depth_; }
  void End() {
    if (--depth_ > 0 || state_ == kTaken) return;
    if (state_ == kDue) state_ = kTaken;
    stepscope_infer_step(kStepFromOptimizer);
  }

 private:
  enum State { kNoBackwardYet, kDue, kTaken };
  std::atomic<State> state_ = kNoBackwardYet;
  std::atomic<int> depth_ = 0;
};
OptimizerSteps optimizer_steps;

template <std::size_t kSize>
bool StartsWith(const char* name, const char (&prefix)[kSize]) {
  return std::strncmp(name, prefix, kSize - 1) == 0;
}

[[gnu::noinline]] void BeginWithArguments(const at::RecordFunction& function, StepscopeCall call,
                                          bool with_shapes) {
  Bytes arguments;
  try {
    if (function.isNcclMeta()) {
      AddDescribedCollective(arguments);
    } else if ((call.is_annotation && function.isAsync() && AddRequestedCollective(arguments)) ||
               with_shapes) {
      // A backend passes its range's tensors whether or not we ask for inputs.
      for (const c10::IValue& input : function.inputs()) AddInput(arguments, input);
    }
  } catch (const std::exception&) {
    arguments.clear();
  }
  call.arguments = arguments.data();
  call.arguments_size = arguments.size();
  stepscope_begin_call(&call);
}

template <bool kWithShapes>
std::unique_ptr<at::ObserverContext> Begin(const at::RecordFunction& function) {
  const bool is_backward = function.forwardThreadId() != 0;
  const StepscopeCall call{&function,
                           function.name(),
                           function.scope() == at::RecordScope::USER_SCOPE,
                           is_backward,
                           function.seqNr(),
                           is_backward ? function.forwardThreadId() : function.threadId(),
                           nullptr,
                           0};
  if (is_backward) optimizer_steps.NoteBackward();
  if (call.is_annotation && StartsWith(call.name, "Optimizer.step#")) optimizer_steps.Begin();
  const bool has_arguments =
      kWithShapes || function.isNcclMeta() || (call.is_annotation && function.isAsync());
  has_arguments ? BeginWithArguments(function, call, kWithShapes) : stepscope_begin_call(&call);
  return nullptr;
}

void End(const at::RecordFunction& function, at::ObserverContext* /*context*/) {
  stepscope_end(&function);
  if (function.scope() != at::RecordScope::USER_SCOPE) return;
  if (StartsWith(function.name(), "Optimizer.step#")) optimizer_steps.End();
  if (StartsWith(function.name(), "ProfilerStep#")) stepscope_infer_step(kStepFromProfiler);
}

}  // namespace
}  // namespace stepscope

extern "C" [[gnu::visibility("default")]] bool stepscope_observe_torch(int major, int minor,
                                                                       bool with_shapes) {
  using stepscope::Begin;
  if (major != TORCH_VERSION_MAJOR || minor != TORCH_VERSION_MINOR) return false;
  at::addGlobalCallback(
      at::RecordFunctionCallback(with_shapes ? Begin<true> : Begin<false>, stepscope::End)
          .needsInputs(with_shapes));
  stepscope::ObserveCollectives();
  return true;
}

extern "C" [[gnu::visibility("default")]] void stepscope_observe_group(const char* name,
                                                                       const std::int64_t* ranks,
                                                                       std::size_t count) {
  stepscope::Groups::All().Add(name, {ranks, ranks + count});
}
