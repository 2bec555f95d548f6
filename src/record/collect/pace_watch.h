#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "trace/step_log.h"

namespace stepscope {

// Notices when steps settle at a pace, and when they then settle at another. It compares the
// medians of blocks of steps, so neither single slow steps nor a short disturbance count.
class PaceWatch {
 public:
  struct Settled {
    Nanos pace = 0;
    std::optional<Nanos> earlier;  // Null the first time.
    std::int64_t first = 0;        // A few steps that show it.
    std::int64_t last = 0;
  };

  [[nodiscard]] std::optional<Settled> Add(const LoggedSteps& steps);

 private:
  [[nodiscard]] std::optional<Nanos> SteadyPace() const;

  std::vector<Nanos> block_;
  std::size_t block_rows_ = 0;
  Nanos block_time_ = 0;
  Nanos least_block_time_ = kSecond;
  Nanos age_ = 0;
  std::deque<Nanos> medians_;
  std::optional<Nanos> pace_;
};

}  // namespace stepscope
