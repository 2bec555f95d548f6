#pragma once

#include <optional>
#include <vector>

#include "base/interval_set.h"
#include "trace/trace.h"

namespace stepscope {

// A sum of time that was read now and then. Between readings it is taken to grow evenly.
class GrowingTime {
 public:
  // In time order. A counter that went back, as when a thread's id is reused, adds nothing.
  void Read(Nanos instant, std::optional<Nanos> value);

  // It takes two readings to know anything.
  [[nodiscard]] bool IsKnown() const { return readings_.size() >= 2; }
  [[nodiscard]] Nanos Within(Interval window) const;
  [[nodiscard]] Nanos Within(const IntervalSet& windows) const;
  // From each reading to the next.
  [[nodiscard]] std::vector<Interval> Periods() const;

 private:
  struct Reading {
    Nanos instant;
    double sum;
  };
  [[nodiscard]] double At(Nanos instant) const;

  std::vector<Reading> readings_;
  Nanos last_value_ = 0;
};

// What `stepscope record` read from the scheduler and the interpreter. Unknown in other traces.
struct ThreadTimes {
  struct OfThread {
    GrowingTime running;
    GrowingTime queued;
    GrowingTime gil_held;
    GrowingTime gil_wait;
  };
  struct Processors {
    Nanos instant = 0;
    std::optional<double> cores;
    std::optional<std::int64_t> job_runnable_threads;
    std::optional<std::int64_t> intra_op_threads;
  };

  explicit ThreadTimes(const Trace& trace);

  std::vector<OfThread> threads;       // By track.
  std::vector<Processors> processors;  // In time order.
  GrowingTime throttled;
};

}  // namespace stepscope
