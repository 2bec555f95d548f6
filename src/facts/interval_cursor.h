#pragma once

#include <algorithm>
#include <span>

#include "base/interval_set.h"

namespace stepscope {

// Answers as its set does, but in O(1) for windows that come nearly in time order.
class IntervalCursor {
 public:
  explicit IntervalCursor(const IntervalSet& set)
      : first_(set.intervals().data()), last_(first_ + set.intervals().size()), next_(first_) {}

  [[nodiscard]] Nanos LengthWithin(Interval window) {
    Seek(window.start);
    Nanos length = 0;
    for (const Interval* at = next_; at != last_ && at->start < window.end; ++at) {
      length += at->Overlap(window);
      next_ = at;
    }
    return length;
  }
  [[nodiscard]] bool Touches(Interval window) {
    Seek(window.start);
    return next_ != last_ && next_->start < window.end;
  }

 private:
  // To the first interval that ends after `instant`.
  void Seek(Nanos instant) {
    const auto has_ended = [instant](const Interval& interval) { return interval.end <= instant; };
    if (next_ != first_ && !has_ended(next_[-1])) {
      next_ = std::partition_point(first_, next_, has_ended);
    } else if (next_ != last_ && has_ended(*next_) && ++next_ != last_ && has_ended(*next_)) {
      next_ = std::partition_point(next_, last_, has_ended);
    }
  }

  const Interval* first_;
  const Interval* last_;
  const Interval* next_;
};

}  // namespace stepscope
