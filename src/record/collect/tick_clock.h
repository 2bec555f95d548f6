#pragma once

#include <vector>

#include "base/time.h"
#include "record/segment.h"

namespace stepscope {

// Turns the ticks in records into time, from pairs of readings taken along the way.
class TickClock {
 public:
  struct Reading {
    Word ticks = 0;
    Nanos steady = 0;
  };

  // This machine's.
  TickClock();
  // At least two, rising.
  TickClock(std::vector<Reading> readings, Nanos wall_offset)
      : readings_(std::move(readings)), wall_offset_(wall_offset) {}

  [[nodiscard]] bool uses_counter() const { return uses_counter_; }
  [[nodiscard]] Word Now() const { return ReadTicks(uses_counter_); }
  // Call it often. It keeps a reading a second, and fewer of the distant past.
  void Calibrate();
  [[nodiscard]] Nanos ToWall(Word ticks) const;
  [[nodiscard]] Nanos Between(Word from, Word to) const { return ToWall(to) - ToWall(from); }

 private:
  [[nodiscard]] Reading Read() const;

  bool uses_counter_ = false;
  std::vector<Reading> readings_;
  Nanos wall_offset_ = 0;  // The latest, so that setting the wall clock changes no duration.
};

}  // namespace stepscope
