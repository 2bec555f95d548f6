#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "base/interval_set.h"
#include "facts/facts.h"

namespace stepscope {

// What each host thread does, at the coarsest level.
class HostThreads {
 public:
  // Three or more polls with no other call between them.
  struct Polling {
    EventId first = kNoEvent;
    EventId last = kNoEvent;
  };

  explicit HostThreads(const Facts& facts);

  // The operators, and runtime calls, with no operator around them. They never overlap.
  [[nodiscard]] std::span<const EventId> Outermost(TrackId thread) const {
    return outermost_[thread];
  }
  [[nodiscard]] std::span<const EventId> OutermostTouching(TrackId thread, Interval window) const;

  // The threads that take turns to run a step: the one with its mark, and autograd's.
  [[nodiscard]] std::span<const TrackId> stepping() const { return stepping_; }
  [[nodiscard]] bool IsStepping(TrackId thread) const {
    return std::ranges::binary_search(stepping_, thread);
  }

  // The few calls that analyses look for, so that none has to go through them all. By thread and
  // then by start.
  [[nodiscard]] std::span<const EventId> backward() const { return backward_; }
  [[nodiscard]] std::span<const EventId> annotations() const { return annotations_; }
  [[nodiscard]] std::span<const Polling> pollings() const { return pollings_; }
  // For a role that explains a stall, belongs to a collective or a stream's wait, or is the
  // optimizer's.
  [[nodiscard]] std::span<const EventId> WithRole(Role role) const;
  // When any of them runs. A loader on a side thread prefetches, and holds up nothing.
  [[nodiscard]] IntervalSet TimeIn(Role role) const;
  // The part of data loading that starts workers. Only stacks show it.
  [[nodiscard]] const IntervalSet& starting_workers() const { return starting_workers_; }

 private:
  void Note(std::span<const EventId> calls, std::size_t index);

  const Trace& trace_;
  std::vector<BigVector<EventId>> outermost_;
  std::vector<TrackId> stepping_;
  std::map<Role, BigVector<EventId>> by_role_;
  BigVector<EventId> backward_;
  BigVector<EventId> annotations_;
  BigVector<Polling> pollings_;
  IntervalSet starting_workers_;
};

}  // namespace stepscope
