#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace stepscope {

// What `capture` and a daemon tell each other.

inline constexpr int kUsualPort = 1779;

// Empty lists choose all ranks.
struct Choice {
  std::vector<std::int64_t> pids;
  std::string ranks;  // As in "0,3,8-11".
  std::string job;
};

struct TraceOptions {
  Nanos duration = 0;
  Nanos warm_up = 0;
  std::int64_t steps = 0;     // If positive, in place of the duration.
  std::int64_t round_up = 1;  // The steps begin at a multiple of this.
  bool shapes = false;
  bool stacks = false;
  bool memory = false;
  bool flops = false;
  bool modules = false;
  std::vector<std::string> settings;  // Kineto's own, as KEY=VALUE.
};

enum class Stage : std::uint8_t {
  kQueued,  // Behind another capture.
  kReady,   // To be told when to start.
  kAsked,
  kTracing,
  kDone,
  kFailed
};

struct JobProcess {
  pid_t pid = 0;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  std::string job;
  std::string role;  // rank, launcher or worker.
  std::string command;
  Nanos lead_time = 0;  // How long before a trace's warm-up it must be asked.

  // In a capture.
  Stage stage = Stage::kReady;
  std::string remark;         // Why it failed, or what the user should know of its trace.
  bool missed_start = false;  // It failed in a way that asking again may mend.
};

struct Reservation {
  Choice choice;
  TraceOptions options;
};

struct HostReport {
  std::string host;
  bool is_new = false;          // Jobs may not have found the daemon yet.
  bool is_recorder = false;     // Its traces are recent history, which options cannot change.
  std::vector<int> neighbours;  // The ports of its user's other daemons that face the network.
  std::vector<JobProcess> processes;
};

[[nodiscard]] std::string ToJson(const Reservation& reservation);
[[nodiscard]] std::string ToJson(const HostReport& report);
// Both throw Error.
[[nodiscard]] Reservation ParseReservation(std::string_view json);
[[nodiscard]] HostReport ParseHostReport(std::string_view json);

}  // namespace stepscope
