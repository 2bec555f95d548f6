#pragma once

#include "base/interval_set.h"
#include "facts/facts.h"

namespace stepscope {

// When the thread with the steps may be running the job's Python, and not the model. The sets do
// not overlap, but for the first two.
struct PythonPauses {
  explicit PythonPauses(const Facts& facts);

  bool has_stacks = false;
  bool is_sampled = false;
  IntervalSet between_calls;
  // Without stacks, nothing would tell these from PyTorch's own work, so they are empty.
  IntervalSet element_loops;
  IntervalSet in_autograd;
  IntervalSet in_chores;  // With the operators that they call.
};

}  // namespace stepscope
