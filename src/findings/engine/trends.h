#pragma once

#include <cstdint>
#include <optional>

#include "trace/step_log.h"

namespace stepscope {

// What one process's step log shows over its whole life.

struct Slowdown {
  Nanos early = 0;
  Nanos late = 0;
  std::optional<StepPart> part;  // One that grew far more than the rest.
  Nanos part_rise = 0;
};
// A gradual one. A sudden change is as likely a neighbour on the machine.
[[nodiscard]] std::optional<Slowdown> FindSlowdown(const StepLog& log);

struct Rhythm {
  [[nodiscard]] bool Has(std::int64_t step) const { return (step - last) % period == 0; }

  std::int64_t period = 0;
  std::int64_t last = 0;  // The latest slow step.
  std::int64_t times = 0;
  Nanos extra = 0;
  Nanos usual = 0;
};
// Slow steps at a fixed interval, too regular for chance.
[[nodiscard]] std::optional<Rhythm> FindRhythm(const StepLog& log);

struct Leak {
  std::int64_t first_bytes = 0;
  std::int64_t last_bytes = 0;
  std::int64_t steps = 0;
  Nanos time = 0;
};
inline constexpr std::int64_t kLeastLeak = std::int64_t{64} << 20;
// Memory that keeps growing, unlike a cache that fills.
[[nodiscard]] std::optional<Leak> FindLeak(const StepLog& log);

}  // namespace stepscope
