#include "serve/timeline/lane.h"

namespace stepscope {

std::size_t Lane::StartingFrom(Nanos time, std::size_t first) const {
  // The answer is usually near, so the range doubles before it is halved.
  std::size_t reach = 1;
  while (first + reach < size() && starts_[first + reach] < time) reach *= 2;
  const Nanos* begin = starts_.begin();
  return std::lower_bound(begin + first + reach / 2, begin + std::min(size(), first + reach),
                          time) -
         begin;
}

void Lane::ForEachItem(Interval window, Nanos bucket,
                       const std::function<void(const Item&)>& visit) const {
  std::size_t first = StartingFrom(window.start);
  if (first > 0 && Span(first - 1).end > window.start) --first;
  while (first < size() && starts_[first] < window.end) {
    std::size_t last = first + 1;
    if (Span(first).Length() < bucket) {
      const Nanos into_bucket = (starts_[first] % bucket + bucket) % bucket;
      last = StartingFrom(
          std::clamp(window.end, starts_[first] + 1, starts_[first] - into_bucket + bucket), first);
      if (Span(last - 1).Length() >= bucket) --last;
    }
    const Nanos busy = busy_before_[last] - busy_before_[first];
    const Nanos* sums = busy_before_.begin();
    const std::size_t typical =
        std::upper_bound(sums + first + 1, sums + last, sums[first] + busy / 2) - sums - 1;
    visit({{starts_[first], Span(last - 1).end}, typical, last - first, busy});
    first = last;
  }
}

}  // namespace stepscope
