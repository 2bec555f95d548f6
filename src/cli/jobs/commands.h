#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/program.h"
#include "daemon/capture/capture.h"
#include "daemon/daemon.h"
#include "record/collect/record.h"

namespace stepscope {

// The commands that deal with running jobs. Only Linux builds have them.

struct DaemonFlags {
  DaemonOptions options;
  std::string prometheus;
  std::string dyno;
};

struct CaptureFlags {
  FleetOptions fleet;
  CaptureRequest request{
      .reservation = {.options = {.duration = 500 * kMillisecond, .warm_up = kSecond}},
      .timeout = 120 * kSecond};
  bool list = false;
  std::string format = "text";
};

ExitCode RunDaemon(DaemonFlags flags);
ExitCode RunCapture(CaptureFlags flags);

ExitCode RunRecord(RecordOptions options);
// Returns only by throwing, since the process becomes that Python. Empty for the one on PATH.
ExitCode RunDoctor(const std::string& python);

}  // namespace stepscope
