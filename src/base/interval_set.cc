#include "base/interval_set.h"

#include "base/sort.h"

namespace stepscope {

IntervalSet IntervalSet::FromUnsorted(BigVector<Interval> intervals) {
  SortRuns(intervals, [](Interval a, Interval b) { return a.start < b.start; });
  IntervalSet set;
  for (const Interval interval : intervals) set.Add(interval);
  return set;
}

IntervalSet IntervalSet::Union(const IntervalSet& other) const {
  IntervalSet result;
  result.intervals_.reserve(intervals_.size() + other.intervals_.size());
  const Interval* theirs = other.intervals_.begin();
  for (const Interval mine : intervals_) {
    while (theirs != other.intervals_.end() && theirs->start < mine.start) result.Add(*theirs++);
    result.Add(mine);
  }
  while (theirs != other.intervals_.end()) result.Add(*theirs++);
  return result;
}

IntervalSet IntervalSet::Minus(const IntervalSet& other) const {
  IntervalSet result;
  const Interval* cut = other.intervals_.begin();
  for (Interval rest : intervals_) {
    for (; cut != other.intervals_.end() && cut->start < rest.end; ++cut) {
      result.Add({rest.start, cut->start});
      rest.start = std::max(rest.start, cut->end);
      if (cut->end > rest.end) break;
    }
    result.Add(rest);
  }
  return result;
}

Nanos IntervalSet::Length() const {
  Nanos length = 0;
  for (const Interval interval : intervals_) length += interval.Length();
  return length;
}

Nanos IntervalSet::LengthWithin(Interval window) const {
  Nanos length = 0;
  for (const Interval interval : Touching(window)) length += interval.Overlap(window);
  return length;
}

std::span<const Interval> IntervalSet::Touching(Interval window) const {
  const Interval* first = std::partition_point(intervals_.begin(), intervals_.end(),
                                               [&](Interval i) { return i.end <= window.start; });
  return {first, std::partition_point(first, intervals_.end(),
                                      [&](Interval i) { return i.start < window.end; })};
}

}  // namespace stepscope
