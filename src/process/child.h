#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "process/inspect.h"

namespace stepscope {

// Holds back the signals that end or nudge a program, so that they can be waited for. Make it
// before any thread starts, since threads inherit that.
class Signals {
 public:
  struct Received {
    int number = 0;
    bool is_from_terminal = false;  // Then the whole process group got it.
  };

  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  [[nodiscard]] std::optional<Received> Wait(Nanos longest) const;
  [[nodiscard]] static bool AsksToEnd(int number);
  [[nodiscard]] const sigset_t& original_mask() const { return original_; }

 private:
  sigset_t held_{};
  sigset_t original_{};
};

// A user's command, run with our terminal and environment. It outlives us if we are killed.
class Child {
 public:
  // Throws Error if it cannot be started.
  Child(const std::vector<std::string>& command, const Environment& additions,
        const Signals& signals);

  void Forward(Signals::Received signal) const;
  // Null while it runs. Death by a signal gives 128 and its number, as in a shell.
  [[nodiscard]] std::optional<int> ExitCode();

 private:
  pid_t pid_ = 0;
  std::optional<int> code_;
};

// Runs a program without a shell and returns its standard output. Throws Error if it fails.
[[nodiscard]] std::string OutputOf(const std::vector<std::string>& command,
                                   const Environment& additions = {});

}  // namespace stepscope
