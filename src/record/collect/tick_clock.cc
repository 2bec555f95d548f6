#include "record/collect/tick_clock.h"

#include <algorithm>
#include <cmath>

#include "process/system.h"

namespace stepscope {

namespace {

// The narrowest of a few tries, since the thread can be interrupted between two clocks.
template <typename Outer, typename Inner>
auto ReadTogether(Outer outer, Inner inner) {
  std::pair<decltype(outer()), decltype(inner())> best;
  auto narrowest = std::numeric_limits<decltype(outer())>::max();
  for (int tries = 0; tries < 5; ++tries) {
    const auto before = outer();
    const auto reading = inner();
    const auto width = outer() - before;
    if (width < narrowest) best = {before + width / 2, reading};
    narrowest = std::min(narrowest, width);
  }
  return best;
}

}  // namespace

TickClock::TickClock()
    : uses_counter_(
          ReadSmallFile("/sys/devices/system/clocksource/clocksource0/current_clocksource") ==
          "tsc\n") {
  readings_.push_back(Read());
  Calibrate();
}

TickClock::Reading TickClock::Read() const {
  const auto [ticks, steady] = ReadTogether([this] { return Now(); }, SteadyClock);
  return {ticks, steady};
}

void TickClock::Calibrate() {
  constexpr std::size_t kMostReadings = 4096;
  if (readings_.size() > 1 && readings_.back().steady - readings_.end()[-2].steady < kSecond)
    readings_.pop_back();
  readings_.push_back(Read());
  const auto [steady, wall] = ReadTogether(SteadyClock, WallClock);
  wall_offset_ = wall - steady;
  if (readings_.size() < kMostReadings) return;
  std::size_t index = 0;
  std::erase_if(readings_, [&](Reading) { return ++index < kMostReadings / 2 && index % 2 == 0; });
}

TickClock::Stretch TickClock::Around(Word ticks) const {
  const auto after = std::ranges::upper_bound(readings_.begin() + 1, readings_.end() - 1, ticks, {},
                                              &Reading::ticks);
  const Reading before = after[-1];
  const double rate = static_cast<double>(after->steady - before.steady) /
                      static_cast<double>(std::max<Word>(1, after->ticks - before.ticks));
  return {after == readings_.begin() + 1 ? 0 : before.ticks,
          after == readings_.end() - 1 ? ~Word{0} : after->ticks, before.ticks,
          wall_offset_ + before.steady, rate};
}

}  // namespace stepscope
