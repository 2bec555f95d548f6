#include "analysis/facts.h"

namespace stepscope {

Facts::Facts(const Trace& of, const Query& asked, int threads) : trace(of), query(asked) {
  FoundSteps found = FindSteps(trace, query.step_marker);
  steps = std::move(found.steps);
  steps_inferred_from = std::move(found.inferred_from);
  FillParts(trace, steps, threads);
}

int Facts::StepAt(Nanos instant) const {
  const auto step =
      std::ranges::partition_point(steps, [&](const Step& s) { return s.span.end <= instant; });
  return step != steps.end() && step->span.Holds(instant) ? static_cast<int>(step - steps.begin())
                                                          : kNoStep;
}

Facts::Slot& Facts::SlotFor(std::type_index type) const {
  const std::lock_guard lock(mutex_);
  return shared_[type];
}

}  // namespace stepscope
