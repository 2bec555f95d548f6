#pragma once

#include <set>

#include "process/system.h"
#include "telemetry/sample.h"
#include "telemetry/sources/kernel.h"
#include "telemetry/sources/nvidia.h"
#include "telemetry/sources/perf.h"

namespace stepscope {

// All the sources. It opens nothing until it is read.
class Machine {
 public:
  Machine(std::string root, Say say) : root_(std::move(root)), say_(std::move(say)) {}

  [[nodiscard]] Sample Read(bool may_use_gpu_counters);
  [[nodiscard]] bool HasGpuCounters() const { return nvidia_ && nvidia_->HasCounters(); }
  // Lets go of the CPUs' counters and of NVML, which keeps a GPU from being reset.
  void Close();

 private:
  std::string root_;
  Say say_;
  std::set<std::string_view> said_missing_;
  CpuTimes cpu_;
  std::unique_ptr<PerfCounters> perf_;
  std::unique_ptr<NvidiaGpus> nvidia_;
  Nanos nvidia_opened_ = 0;
};

// Labels each GPU with the jobs of the processes that use it.
void LabelJobs(Sample& sample);

}  // namespace stepscope
