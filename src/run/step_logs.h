#pragma once

#include <string>
#include <vector>

#include "run/run.h"
#include "trace/step_log.h"

namespace stepscope {

[[nodiscard]] ParsedStepLog ReadStepLog(const std::string& path);
// The log must have rows.
[[nodiscard]] bool IsTraceOfLog(const TraceInfo& info, const StepLog& log);

// A process's traces in the recorder's sub-folders.
struct SavedTraces {
  // One that holds some of the steps. Empty if there is none.
  [[nodiscard]] std::string_view Holding(const LoggedSteps& steps) const;

  std::vector<std::pair<SavedSteps, std::string>> paths;
};

// The recorder's step logs that lie beside a run's traces. They grow while the job runs, so they
// are read when they are wanted, and are no part of a digest.
struct StepLogs {
  struct OfProcess {
    StepLog log;
    std::vector<const RunFile*> files;  // Its traces in this run, in time order.
    SavedTraces saved;
  };

  explicit StepLogs(const Run& run);

  std::vector<OfProcess> all;
};

}  // namespace stepscope
