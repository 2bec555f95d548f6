#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stepscope {

// What the kernel says of a running process.

using Environment = std::map<std::string, std::string, std::less<>>;

struct ProcessState {
  pid_t parent = 0;
  std::int64_t started = 0;  // In clock ticks. Tells processes that reuse a pid apart.
  std::string name;          // Of its main thread.
};

// Null once it has exited.
[[nodiscard]] std::optional<ProcessState> StateOf(pid_t pid);
// As it was at the process's start. Null if we may not look.
[[nodiscard]] std::optional<Environment> EnvironmentOf(pid_t pid);
[[nodiscard]] std::vector<std::string> WordsOfCommand(pid_t pid);
// On one line, and cut if it is long.
[[nodiscard]] std::string CommandOf(pid_t pid);
// The nearest first, without init.
[[nodiscard]] std::vector<pid_t> AncestorsOf(pid_t pid);

// A process's place in a distributed job. Unknown parts are null or empty.
struct JobPlace {
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  bool is_from_scheduler = false;  // The rank is Slurm's or MPI's, which launchers have too.
  std::string job;                 // Slurm's job id, or else torchrun's run id.
};

[[nodiscard]] JobPlace PlaceIn(const Environment& environment);
[[nodiscard]] std::string ValueIn(const Environment& environment, std::string_view name);

}  // namespace stepscope
