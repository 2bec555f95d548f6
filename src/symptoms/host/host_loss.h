#pragma once

#include <vector>

#include "base/interval_set.h"
#include "symptoms/symptom.h"

namespace stepscope {

// The time of the threads that run the steps, which one cause takes from them.
class HostLoss {
 public:
  struct Stretch {
    Interval span;
    double share = 1;  // Of it that is lost.
  };

  // In time order, and never overlapping.
  void Add(Interval span, double share = 1);

  [[nodiscard]] bool empty() const { return stretches_.empty(); }
  [[nodiscard]] Nanos Within(Interval window) const;
  [[nodiscard]] Nanos InSteadySteps(const Facts& facts) const;
  // With the cure that the loss is gone, and no evidence yet.
  [[nodiscard]] Symptom ToSymptom(const Facts& facts) const;

 private:
  std::vector<Stretch> stretches_;
};

// When the threads that run the steps are on their own, by the graph.
struct HostTime {
  explicit HostTime(const Facts& facts);

  IntervalSet steady;     // The steady steps.
  IntervalSet unblocked;  // They wait neither for the device nor for a collective.
  IntervalSet in_calls;   // One of them is in an operator or a runtime call.
  // Another finding's time, or the profiler's: start-up, compiling, and fetching a batch.
  IntervalSet spoken_for;
};

[[nodiscard]] IntervalSet Common(const IntervalSet& a, const IntervalSet& b);

}  // namespace stepscope
