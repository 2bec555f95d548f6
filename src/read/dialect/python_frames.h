#pragma once

#include <string_view>

#include "base/text.h"

namespace stepscope {

// Whether a frame is one that the job's author could change, and no library's that it calls.
[[nodiscard]] bool NamesUserCode(std::string_view frame);

// Whether the time under a Python frame is PyTorch's own affair, such as dispatching, a backward
// pass or a wait for other ranks.
[[nodiscard]] inline bool RunsTheFramework(std::string_view frame) {
  return StartsWithAny(frame, {"nn.Module: ", "torch/", "triton/"}) || Contains(frame, "/torch/");
}

// The exceptions, which the caller chose: saving, logging, pickling for other ranks, and building
// layers.
[[nodiscard]] inline bool DoesAChore(std::string_view frame) {
  return ContainsAny(frame, {"/serialization.py", "/tensorboard/", "/distributed/checkpoint/",
                             "/_tensor_str.py", "): state_dict", "): load_state_dict",
                             "): _object_to_tensor", "): _tensor_to_object"}) ||
         (frame.ends_with("): __init__") && Contains(frame, "torch/nn/modules/"));
}

// Whether the operators under a frame are no part of running the model.
[[nodiscard]] inline bool CallsOperatorsForAChore(std::string_view frame) {
  return (DoesAChore(frame) || frame.ends_with("): deepcopy")) && !NamesUserCode(frame);
}

// A call of Python's library that blocks until another thread or process has something for it.
[[nodiscard]] inline bool WaitsForAResult(std::string_view frame) {
  return ContainsAny(frame,
                     {"queue.py(", "threading.py(", "concurrent/futures/", "multiprocessing/"}) &&
         ContainsAny(frame,
                     {"): get", "): wait", "): join", "): result", "): recv", "): map", "): next"});
}

// Where a DataLoader starts its workers, which it does for each epoch unless they persist.
[[nodiscard]] inline bool StartsALoader(std::string_view frame) {
  return frame.ends_with("): _get_iterator") && Contains(frame, "torch/utils/data/dataloader.py(");
}

// Where it asks its sampler for a batch's indices, which is never in a worker.
[[nodiscard]] inline bool ChoosesSamples(std::string_view frame) {
  return frame.ends_with("): _next_index") && Contains(frame, "torch/utils/data/dataloader.py(");
}

// Autograd's anomaly mode calls this for each operator of the forward pass.
[[nodiscard]] inline bool FormatsTheStack(std::string_view frame) {
  return Contains(frame, "torch/fx/traceback.py(") && frame.ends_with("): format_stack");
}

}  // namespace stepscope
