#include "record/collect/exact_spans.h"

#include <algorithm>
#include <limits>

namespace stepscope {

void SampledEdges::FindGapAround(Nanos time) {
  const auto next = std::ranges::upper_bound(edges_, time);
  gap_ = {next == edges_.begin() ? std::numeric_limits<Nanos>::min() : next[-1],
          next == edges_.end() ? std::numeric_limits<Nanos>::max() : *next};
}

ExactSpans::ExactSpans(std::vector<Interval> spans) : spans_(std::move(spans)) {
  std::ranges::sort(spans_, [](const Interval& a, const Interval& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
  });
  parents_.reserve(spans_.size());
  for (const Interval& span : spans_) {
    auto parent = static_cast<std::int32_t>(parents_.size()) - 1;
    while (parent >= 0 && spans_[parent].end <= span.start) parent = parents_[parent];
    parents_.push_back(parent);
  }
}

template <typename Visit>
void ExactSpans::ForEachAround(Nanos time, Visit visit) const {
  const auto later = std::ranges::lower_bound(spans_, time, {}, &Interval::start);
  for (auto index = later - spans_.begin() - 1; index >= 0; index = parents_[index]) {
    if (spans_[index].end > time) visit(spans_[index]);
  }
}

std::vector<Interval> ExactSpans::Cut(Interval sampled) const {
  std::vector<Nanos> ends{sampled.end};
  ForEachAround(sampled.start, [&](Interval span) {
    if (span.end < sampled.end) ends.push_back(span.end);
  });
  ForEachAround(sampled.end, [&](Interval span) {
    if (span.start > sampled.start) ends.push_back(span.start);
  });
  std::ranges::sort(ends);
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  std::vector<Interval> pieces;
  pieces.reserve(ends.size());
  for (const Nanos end : ends)
    pieces.push_back({pieces.empty() ? sampled.start : pieces.back().end, end});
  return pieces;
}

}  // namespace stepscope
