#pragma once

#include <cstdint>
#include <optional>

#include "symptoms/host/host_loss.h"

namespace stepscope {

// The time in which the threads that run the steps were ready, and had no core.
struct CoreWaits {
  enum class Cause : std::uint8_t { kOwnThreads, kQuota, kOthers };

  // Of the step, for a finding. What others take is no fault of the job's.
  static constexpr double kLeastShare = 0.10;
  static constexpr double kLeastShareOfOthers = 0.25;

  explicit CoreWaits(const Facts& facts);

  HostLoss loss;
  Cause cause = Cause::kOthers;
  // The rest cover the steady steps.
  std::optional<double> cores;
  double runnable_threads = 0;  // Of the whole job on this host, on average.
  std::optional<std::int64_t> intra_op_threads;
  std::int64_t loader_workers = 0;
  Nanos queued = 0;
  Nanos throttled = 0;
};

}  // namespace stepscope
