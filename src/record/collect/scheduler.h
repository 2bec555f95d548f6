#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace stepscope {

// What the kernel's scheduler has done with a process, and what it may do.

struct ScheduledThread {
  pid_t thread = 0;
  Nanos running = 0;
  Nanos queued = 0;
};

// Null if it has ended, or the kernel keeps no such times.
[[nodiscard]] std::optional<ScheduledThread> ScheduleOf(pid_t process, pid_t thread);
[[nodiscard]] std::vector<pid_t> ThreadsOf(pid_t process);
[[nodiscard]] std::string NativeNameOf(pid_t process, pid_t thread);
// Those on which any of the threads may run. 0 if they have all ended.
[[nodiscard]] int AllowedCores(const std::vector<pid_t>& threads);

// The tightest quota among a process's cgroup and those above it, in either version.
class ProcessorQuota {
 public:
  ProcessorQuota() = default;
  // Takes the texts of /proc/PID/cgroup and /proc/self/mountinfo.
  ProcessorQuota(std::string_view cgroups, std::string_view mounts);
  static ProcessorQuota Of(pid_t process);

  [[nodiscard]] std::optional<double> cores() const { return cores_; }
  // For how long that cgroup has been held back. 0 without a quota, and null if that is unknown.
  [[nodiscard]] std::optional<Nanos> Throttled() const;

 private:
  void Consider(const std::string& folder, bool is_unified);

  bool is_known_ = false;
  std::optional<double> cores_;
  std::string folder_;
};

}  // namespace stepscope
