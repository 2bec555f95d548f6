#pragma once

#include <optional>
#include <vector>

#include "process/descriptor.h"
#include "process/signals.h"
#include "process/system.h"

namespace stepscope {

// Splits the program in two, so that neither the job's fate nor ours decides the other's.
//
// The front is the process that the user started. It stays in the job's process group, forwards
// signals, and ends with the job's exit code whatever becomes of the back. The back is the job's
// parent and does the work. It leaves the group, and so outlives a SIGKILL of it.
class Front {
 public:
  // Call it before any thread starts. The back returns null at once. The front returns the exit
  // code when the job and the back have ended, and never forwards `own_signal`. Throws Error.
  [[nodiscard]] std::optional<int> Split(int own_signal, const Say& say);

  // The rest is for the back, which must leave the job unreaped.

  [[nodiscard]] const Signals& signals() const { return signals_; }
  void JobStarted(pid_t job);
  void JobEnded(int exit_code) const;
  // From now on, a signal that asks the front to end ends the back too.
  void AllowInterruption() const;
  // The signals that the front has got since the last call.
  [[nodiscard]] std::vector<int> TakeSignals();
  // Whether the front was there at that call.
  [[nodiscard]] bool is_alive() const { return static_cast<bool>(line_); }
  [[nodiscard]] bool is_stopped() const { return is_alive() && awaits_answer_; }

 private:
  Signals signals_{true};
  Descriptor line_;
  bool awaits_answer_ = false;
};

}  // namespace stepscope
