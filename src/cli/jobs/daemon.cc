#include "cli/console.h"
#include "cli/jobs/commands.h"

namespace stepscope {

ExitCode RunDaemon(DaemonFlags flags) {
  DaemonOptions& options = flags.options;
  if (!flags.prometheus.empty())
    options.prometheus = Address::Parse(flags.prometheus, {.port = 8080});
  if (!flags.dyno.empty()) options.dyno = Address::Parse(flags.dyno, {.port = 1778});
  options.telemetry.is_scraped = options.prometheus.has_value();
  if (const std::string root = Variable("STEPSCOPE_SYSTEM_ROOT"); !root.empty())
    options.telemetry.root = root;
  return static_cast<ExitCode>(
      ServeJobs(options, [](const std::string& message) { Complain("daemon", message); }));
}

}  // namespace stepscope
