#pragma once

#include <deque>
#include <optional>

#include "base/time.h"
#include "record/collect/excerpt.h"

namespace stepscope {

// As torch.profiler.schedule. Recording never stops, so a warm-up is only more waiting.
struct Schedule {
  // The steps of the nth window, if there is one.
  [[nodiscard]] std::optional<StepRange> Window(Word index) const;

  Word skip_first = 0;
  Word wait = 0;
  Word warm_up = 0;
  Word active = 0;  // 0 for no schedule.
  Word repeat = 0;  // 0 for no end.
};

// How long a process's recent steps took.
class StepTimes {
 public:
  // Returns whether it took over `factor` times the usual.
  bool Add(Nanos duration, double factor);
  // Null until there have been a few.
  [[nodiscard]] std::optional<Nanos> Usual() const;
  // Whether more than one step has had a pause of seconds.
  [[nodiscard]] bool has_idled() const { return pauses_ > 1; }
  [[nodiscard]] Word slow_steps() const { return slow_steps_; }

 private:
  Word slow_steps_ = 0;
  Word pauses_ = 0;
  std::deque<Nanos> recent_;
};

}  // namespace stepscope
