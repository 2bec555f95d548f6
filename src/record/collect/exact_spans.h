#pragma once

#include <vector>

#include "base/time.h"

namespace stepscope {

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
