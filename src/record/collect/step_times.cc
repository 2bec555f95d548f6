#include "record/collect/step_times.h"

#include <algorithm>
#include <vector>

namespace stepscope {

std::optional<StepRange> Schedule::Window(Word index) const {
  if (active == 0 || (repeat > 0 && index >= repeat)) return std::nullopt;
  const Word end = skip_first + (index + 1) * (wait + warm_up + active);
  return StepRange{end - active, end - 1, true};
}

bool StepTimes::Add(Nanos duration, double factor) {
  constexpr std::size_t kRemembered = 32;
  constexpr Nanos kLeastExcess = 100 * kMillisecond;  // The scheduler alone causes less.
  const Nanos usual = duration > kLeastExcess && factor > 0 ? Usual().value_or(duration) : duration;
  if (duration > kSecond && duration / 10 > Usual().value_or(duration)) ++pauses_;
  recent_.push_back(duration);
  if (recent_.size() > kRemembered) recent_.pop_front();
  const bool is_slow = duration - usual > kLeastExcess &&
                       static_cast<double>(duration) > factor * static_cast<double>(usual);
  slow_steps_ += is_slow ? 1 : 0;
  return is_slow;
}

std::optional<Nanos> StepTimes::Usual() const {
  constexpr std::size_t kFewest = 4;
  if (recent_.size() < kFewest) return std::nullopt;
  std::vector<Nanos> sorted(recent_.begin(), recent_.end());
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

}  // namespace stepscope
