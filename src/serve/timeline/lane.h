#pragma once

#include <functional>

#include "base/big_vector.h"
#include "base/time.h"
#include "trace/form.h"

namespace stepscope {

// One row of the timeline: stretches that never overlap, by start. With the running sum of their
// lengths, any window is summarised in a few binary searches a pixel.
class Lane {
 public:
  // One stretch, or several that are too small to tell apart.
  struct Item {
    Interval span;
    std::size_t typical = 0;  // The stretch in the middle of their busy time.
    std::size_t count = 1;
    Nanos busy = 0;
  };

  // Whether a stretch that starts then can be appended. An instant takes up a nanosecond.
  [[nodiscard]] bool IsFreeAt(Nanos start) const {
    return starts_.empty() || (start >= Span(size() - 1).end && start > starts_.back());
  }
  void Append(Interval span, EventId event) {
    starts_.push_back(span.start);
    busy_before_.push_back(busy_before_.back() + span.Length());
    events_.push_back(event);
  }

  [[nodiscard]] std::size_t size() const { return starts_.size(); }
  [[nodiscard]] Interval Span(std::size_t index) const {
    return {starts_[index], starts_[index] + busy_before_[index + 1] - busy_before_[index]};
  }
  [[nodiscard]] EventId EventAt(std::size_t index) const { return events_[index]; }
  // The first stretch that starts at or after `time`, searching from `first` on.
  [[nodiscard]] std::size_t StartingFrom(Nanos time, std::size_t first = 0) const;

  // Merges the stretches shorter than `bucket` that start in the same multiple of it.
  void ForEachItem(Interval window, Nanos bucket,
                   const std::function<void(const Item&)>& visit) const;

 private:
  BigVector<Nanos> starts_;
  BigVector<Nanos> busy_before_{1, 0};
  BigVector<EventId> events_;
};

}  // namespace stepscope
