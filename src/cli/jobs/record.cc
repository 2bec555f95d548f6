#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/jobs/commands.h"

namespace stepscope {

ExitCode RunRecord(const RecordOptions& options) {
  const Recorded recorded =
      RecordJob(options, [](const std::string& message) { Complain("record", message); });
  try {
    if (!recorded.files.empty()) RunSummary({.paths = recorded.files});
    FlushOutput();
  } catch (const std::exception& error) {
    Complain("warning", error.what());  // The exit code stays the job's.
  }
  return static_cast<ExitCode>(recorded.exit_code);
}

}  // namespace stepscope
