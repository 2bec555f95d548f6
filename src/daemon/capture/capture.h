#pragma once

#include "daemon/capture/fleet.h"
#include "process/child.h"

namespace stepscope {

struct CaptureRequest {
  Reservation reservation;
  std::string folder;
  Nanos timeout = 0;  // For waiting in the queue, and for the traces beyond their own length.
};

struct Captured {
  std::vector<std::string> files;
  bool is_whole = true;       // No host or process was lost.
  bool is_history = false;    // From recorders.
  bool missed_start = false;  // Some process did.
  Nanos lead_time = 0;        // The longest that a process needed.
};

// Traces the chosen processes together and fetches what they write. Failures of single hosts and
// processes go to `warn`. Throws Error if no process is found, and Interrupted on a signal.
[[nodiscard]] Captured Capture(Fleet& fleet, const CaptureRequest& request, const Say& progress,
                               const Say& warn);

}  // namespace stepscope
