#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "process/inspect.h"
#include "process/signals.h"

namespace stepscope {

// A user's command, run with our terminal and environment. It outlives us if we are killed.
class Child {
 public:
  // Throws Error if it cannot be started.
  Child(const std::vector<std::string>& command, const Environment& additions,
        const Signals& signals);

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Null while it runs. Death by a signal gives 128 and its number, as in a shell.
  [[nodiscard]] std::optional<int> ExitCode();
  // The same, but leaves it for another to reap.
  [[nodiscard]] std::optional<int> PeekAtExitCode() const;
  [[nodiscard]] bool IsStopped() const;

 private:
  pid_t pid_ = 0;
  std::optional<int> code_;
};

// From what waitpid gives.
[[nodiscard]] int ExitCodeOf(int status);

// Runs a program without a shell and returns its standard output. Throws Error if it fails.
[[nodiscard]] std::string OutputOf(const std::vector<std::string>& command,
                                   const Environment& additions = {});

}  // namespace stepscope
