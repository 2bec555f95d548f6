#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/facts.h"

namespace stepscope {

// Where a process stood when the recorder found it stalled or gone.
struct Standstill {
  enum class Fate : std::uint8_t { kLives, kExited, kFailed, kDied };

  bool is_stalled = false;
  Fate fate = Fate::kLives;
  Nanos time = 0;
  Interval step;  // The one that did not end.
  std::int64_t step_number = 0;
  std::string doing;                     // As in `in "load" > aten::randn for 3.00 s`.
  std::string open_collective;           // One that runs on the host, or empty.
  std::vector<std::string> collectives;  // Those asked of the device in that step.
};

// Null unless the trace has the recorder's marks.
[[nodiscard]] std::optional<Standstill> FindStandstill(const Facts& facts);

}  // namespace stepscope
