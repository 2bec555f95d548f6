#pragma once

#include <string>
#include <vector>

#include "table/table.h"
#include "trace/trace.h"

namespace stepscope {

// A value that holds from each sample until the next.
struct TimelineCounter {
  void Add(Nanos time, double value) {
    times.push_back(time);
    values.push_back(value);
    max = std::max(max, value);
  }

  // The least and the most in each of `width` equal parts of `window`; NaN before the first sample.
  [[nodiscard]] std::vector<std::pair<double, double>> Ranges(Interval window,
                                                              std::size_t width) const;

  std::string name;
  std::string_view kind;
  Unit unit = Unit::kNumber;
  std::string device;
  double max = 0;
  BigVector<Nanos> times;
  BigVector<double> values;
};

class Facts;

struct TimelineCounters {
  explicit TimelineCounters(const Facts& facts);

  std::vector<TimelineCounter> all;
};

}  // namespace stepscope
