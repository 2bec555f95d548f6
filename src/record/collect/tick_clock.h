#pragma once

#include <algorithm>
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

  // The clock between two readings, for those who convert many ticks that lie close together.
  struct Stretch {
    [[nodiscard]] bool Holds(Word ticks) const { return from <= ticks && ticks < to; }
    [[nodiscard]] Nanos ToWall(Word ticks) const {
      constexpr double kFarthest = 1e18;
      const double since = static_cast<double>(static_cast<std::int64_t>(ticks - origin)) * rate;
      return origin_wall + static_cast<Nanos>(std::clamp(since, -kFarthest, kFarthest));
    }

    Word from = 0;
    Word to = 0;
    Word origin = 0;
    Nanos origin_wall = 0;
    double rate = 0;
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
  [[nodiscard]] Stretch Around(Word ticks) const;
  [[nodiscard]] Nanos ToWall(Word ticks) const { return Around(ticks).ToWall(ticks); }
  [[nodiscard]] Nanos Between(Word from, Word to) const { return ToWall(to) - ToWall(from); }

 private:
  [[nodiscard]] Reading Read() const;

  bool uses_counter_ = false;
  std::vector<Reading> readings_;
  Nanos wall_offset_ = 0;  // The latest, so that setting the wall clock changes no duration.
};

}  // namespace stepscope
