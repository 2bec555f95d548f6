#pragma once

#include <algorithm>

#include "record/collect/excerpt.h"

namespace stepscope {

// Cuts many windows from one copy of a buffer, each at a cost that goes by its own size.
class WindowCutter {
 public:
  explicit WindowCutter(Excerpt whole);

  // Null if no step's end is left. Nothing is known of the steps before the first, or after the one
  // that follows the last.
  [[nodiscard]] std::optional<std::pair<Word, Word>> KnownSteps() const;
  [[nodiscard]] Excerpt Cut(const StepRange& steps) const;

 private:
  struct Bounds {
    void Add(Word value) { low = std::min(low, value), high = std::max(high, value); }
    [[nodiscard]] bool Meets(const Bounds& other) const {
      return low <= high && other.low <= other.high && low <= other.high && other.low <= high;
    }

    Word low = ~Word{0};
    Word high = 0;
  };
  struct IndexedPart {
    Snapshot::Part part;
    Bounds ticks;
    Bounds wall;  // Of a GPU tracer's records, as are the correlations.
    Bounds correlations;
  };

  [[nodiscard]] Excerpt Between(const StepRange& steps, Bounds ticks) const;

  Excerpt frame_;  // Without parts.
  std::vector<IndexedPart> parts_;
  std::vector<std::pair<Word, Word>> step_ends_;  // Numbers and ticks, sorted.
};

}  // namespace stepscope
