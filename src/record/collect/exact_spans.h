#pragma once

#include <vector>

#include "base/time.h"

namespace stepscope {

// Tells the few spans that can cut a sampled one from the millions that cannot.
class SampledEdges {
 public:
  explicit SampledEdges(std::vector<Nanos> sorted) : edges_(std::move(sorted)) {}

  // Quickest for spans in about the order of time.
  [[nodiscard]] bool HasAnyInside(Interval span) {
    if (span.start < gap_.start || span.start >= gap_.end) FindGapAround(span.start);
    return span.end > gap_.end;
  }

 private:
  void FindGapAround(Nanos time);

  std::vector<Nanos> edges_;
  Interval gap_;  // Between two neighbours.
};

// One thread's spans whose ends were measured. Viewers drop a span that straddles another's end, so
// a sampled one is cut into pieces that nest with these.
class ExactSpans {
 public:
  explicit ExactSpans(std::vector<Interval> spans);

  // In order, and without gaps.
  [[nodiscard]] std::vector<Interval> Cut(Interval sampled) const;

 private:
  template <typename Visit>
  void ForEachAround(Nanos time, Visit visit) const;

  std::vector<Interval> spans_;
  std::vector<std::int32_t> parents_;  // Or -1.
};

}  // namespace stepscope
