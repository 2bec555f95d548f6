#pragma once

#include "control/api/server.h"
#include "process/front.h"
#include "record/collect/collector.h"
#include "record/collect/job_metrics.h"

namespace stepscope {

struct RecordOptions {
  std::vector<std::string> command;
  CollectorOptions collector;
  ApiOptions api;
  JobMetricsOptions metrics;
  bool shapes = false;
  bool memory = false;
  bool no_gpu = false;
  std::string torch_profiler = "auto";  // Or always, or never.
};

struct Recorded {
  int exit_code = 0;
  std::vector<std::string> files;
  std::optional<std::string> device_folder;  // Of the latest steps that PyTorch's profiler traced.
};

// Has the history written, and is not forwarded.
inline constexpr int kDumpSignal = SIGUSR2;

// Runs the command to its end, from behind the front. Throws Error only before it has begun.
[[nodiscard]] Recorded RecordJob(const RecordOptions& options, Front& front, const Say& say);

}  // namespace stepscope
