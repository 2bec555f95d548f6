#pragma once

#include <vector>

#include "control/api/messages.h"
#include "process/inspect.h"
#include "record/collect/due_windows.h"
#include "record/collect/inbox.h"
#include "record/collect/kept_captures.h"
#include "record/collect/step_times.h"

namespace stepscope {

// One process of the job, as the collector follows it.
class RecordedProcess {
 public:
  struct Changes {
    std::optional<Word> slow_step;
    bool asks_for_dump = false;
    bool has_crashed = false;
  };

  RecordedProcess(Arrival arrival, std::size_t chunks, const TickClock& clock);

  // An ending that was asked for is no crash.
  Changes Follow(double slow_factor, bool is_told_to_end);
  // For one that has replaced itself with another program.
  void End() { ended_ = clock_->Now(); }

  [[nodiscard]] Excerpt Take(const StepRange& steps, bool is_stalled, Word not_before = 0) const;
  [[nodiscard]] JobProcess Describe() const;

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool is_alive() const { return ended_ == 0; }
  [[nodiscard]] bool has_crashed() const;
  [[nodiscard]] Word steps() const { return steps_; }
  [[nodiscard]] const SegmentHeader& header() const { return *segment_; }
  [[nodiscard]] bool IsBelow(const RecordedProcess& other) const;
  // Since its last step ended, or it began. Stops when it ends.
  [[nodiscard]] Nanos TimeInStep() const;
  // Whether the present step has lasted far longer than any should.
  [[nodiscard]] bool SeemsStalled() const;

  DueWindows windows;

 private:
  // 0 if it is too long ago, or yet to come.
  [[nodiscard]] Word EndOf(Word step) const;

  pid_t pid_;
  std::shared_ptr<const SegmentHeader> segment_;
  std::size_t chunks_;
  const TickClock* clock_;
  std::optional<ProcessState> state_;
  std::vector<pid_t> ancestors_;
  JobPlace place_;
  std::string command_;
  StepTimes step_times_;
  CaptureKeeper captures_;
  Word steps_ = 0;
  Word dumps_ = 0;
  Word last_alive_;
  Word ended_ = 0;
  std::string_view ending_;
};

}  // namespace stepscope
