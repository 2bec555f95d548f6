#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "base/time.h"

namespace stepscope {

// Holds back the signals that end or nudge a program, so that they can be waited for. Make it
// before any thread starts, since threads inherit that.
class Signals {
 public:
  struct Received {
    int number = 0;
    pid_t sender = 0;
    bool is_from_terminal = false;  // Then the whole process group got it.
  };

  // One who stands for a job also holds those that only the job has a use for.
  explicit Signals(bool stands_for_job = false);
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  [[nodiscard]] std::optional<Received> Wait(Nanos longest) const;
  [[nodiscard]] static bool AsksToEnd(int number);
  [[nodiscard]] const sigset_t& held() const { return held_; }
  [[nodiscard]] const sigset_t& original_mask() const { return original_; }

 private:
  sigset_t held_{};
  sigset_t original_{};
};

}  // namespace stepscope
