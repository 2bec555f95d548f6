#pragma once

#include <vector>

#include "analysis/query.h"
#include "analysis/step.h"
#include "trace/trace.h"

namespace stepscope {

// A trace in memory, with the steps and the choice among them that all its analyses share.
class Facts {
 public:
  Facts(const Trace& of, const Query& asked, int threads);

  [[nodiscard]] int StepIndex(EventId event) const { return StepOf(trace, steps, event); }
  [[nodiscard]] std::optional<std::int64_t> StepNumber(int index) const {
    return index == kNoStep ? std::nullopt
                            : std::optional(steps[static_cast<std::size_t>(index)].number);
  }
  // Whether the event belongs to the chosen steps.
  [[nodiscard]] bool IsChosen(EventId event) const {
    return query.steps.is_all() || query.steps.Holds(StepNumber(StepIndex(event)));
  }

  const Trace& trace;
  const Query& query;
  std::vector<Step> steps;  // All of them, chosen or not.
};

}  // namespace stepscope
