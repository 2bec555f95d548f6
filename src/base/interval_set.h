#pragma once

#include <span>

#include "base/big_vector.h"
#include "base/time.h"

namespace stepscope {

// A set of instants, kept as sorted intervals that never touch. Work on different streams
// overlaps, so busy time is the length of such a set and not a sum of durations.
class IntervalSet {
 public:
  // Accepts any order. O(n log n).
  static IntervalSet FromUnsorted(BigVector<Interval> intervals);

  // Calls must come in order of start. Empty intervals are ignored.
  void Add(Interval interval) {
    if (!intervals_.empty() && interval.start <= intervals_.back().end) {
      intervals_.back().end = std::max(intervals_.back().end, interval.end);
    } else if (interval.end > interval.start) {
      intervals_.push_back(interval);
    }
  }
  void Clear() { intervals_.clear(); }

  // O(n + m).
  [[nodiscard]] IntervalSet Union(const IntervalSet& other) const;
  [[nodiscard]] IntervalSet Minus(const IntervalSet& other) const;

  [[nodiscard]] Nanos Length() const;
  // O(log n) and the intervals inside.
  [[nodiscard]] Nanos LengthWithin(Interval window) const;
  // The intervals that share an instant with `window`, not clipped to it.
  [[nodiscard]] std::span<const Interval> Touching(Interval window) const;
  [[nodiscard]] std::span<const Interval> intervals() const { return intervals_; }
  [[nodiscard]] bool empty() const { return intervals_.empty(); }

 private:
  BigVector<Interval> intervals_;
};

}  // namespace stepscope
