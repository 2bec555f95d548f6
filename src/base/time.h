#pragma once

#include <algorithm>
#include <cstdint>

namespace stepscope {

// Every instant and duration. A double cannot hold nanoseconds since 1970.
using Nanos = std::int64_t;

inline constexpr Nanos kMicrosecond = 1'000;
inline constexpr Nanos kMillisecond = 1'000'000;
inline constexpr Nanos kSecond = 1'000'000'000;

// Half-open: `end` is the first instant outside.
struct Interval {
  Nanos start = 0;
  Nanos end = 0;

  [[nodiscard]] Nanos Length() const { return end - start; }
  [[nodiscard]] bool Holds(Nanos instant) const { return start <= instant && instant < end; }
  [[nodiscard]] Nanos Overlap(Interval other) const {
    return std::max<Nanos>(0, std::min(end, other.end) - std::max(start, other.start));
  }
  // Has no positive length if they share no instant.
  [[nodiscard]] Interval Within(Interval other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  [[nodiscard]] Interval Hull(Interval other) const {
    return {std::min(start, other.start), std::max(end, other.end)};
  }
  bool operator==(const Interval&) const = default;
};

}  // namespace stepscope
