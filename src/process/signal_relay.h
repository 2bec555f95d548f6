#pragma once

#include <sys/types.h>

#include "process/descriptor.h"
#include "process/signals.h"

namespace stepscope {

// Passes on to a job the signals that we got and it did not.
//
// The job shares our process group, so that the terminal treats it as it would without us. A signal
// does not say whether it went to the group or to us alone, so an idle child in the group, the
// witness, is asked whether it got the signal too.
class SignalRelay {
 public:
  // Make it once the job runs, so that it is given the signals that came before.
  explicit SignalRelay(pid_t job);
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  void Forward(Signals::Received signal);

 private:
  [[nodiscard]] bool WasWitnessed(Signals::Received signal);

  pid_t job_;
  pid_t witness_ = -1;
  Descriptor line_;  // To the witness, while it answers.
};

}  // namespace stepscope
