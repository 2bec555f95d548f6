#pragma once

#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>

#include "base/progress.h"
#include "table/terminal.h"

// The only code that touches standard output and standard error.
namespace stepscope {

[[nodiscard]] Terminal OutputTerminal();

// Both throw Error if the output cannot be written.
void Print(std::string_view text);
void FlushOutput();

// One line on standard error, as in "warning: ...".
void Complain(std::string_view label, std::string_view message);

// While it lives, shows a read's progress on standard error, if that is a terminal and the read
// takes a while.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  Progress& progress() { return progress_; }

 private:
  void Show();

  Progress progress_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool finished_ = false;
  std::thread thread_;
};

}  // namespace stepscope
