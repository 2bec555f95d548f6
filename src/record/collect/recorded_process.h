#pragma once

#include <vector>

#include "control/api/messages.h"
#include "process/inspect.h"
#include "record/collect/activity.h"
#include "record/collect/due_windows.h"
#include "record/collect/inbox.h"
#include "record/collect/kept_captures.h"
#include "record/collect/sampling_thread.h"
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

  RecordedProcess(Arrival arrival, std::size_t chunks, const TickClock& clock, Nanos hang_after,
                  SamplingThread& sampler);

  // An ending that was asked for is no crash.
  Changes Follow(double slow_factor, bool is_told_to_end);
  // For one that has replaced itself with another program.
  void End();

  [[nodiscard]] Excerpt Take(const StepRange& steps, bool is_stalled, Word not_before = 0) const;
  [[nodiscard]] JobProcess Describe() const;

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool is_alive() const { return ended_ == 0; }
  [[nodiscard]] bool has_crashed() const;
  [[nodiscard]] bool has_exited() const;  // As planned.
  // Its own, or else its model's passes.
  [[nodiscard]] Word steps() const { return steps_; }
  [[nodiscard]] bool is_surely_a_rank() const { return has_own_steps_ || segment_->world_size > 0; }
  [[nodiscard]] bool has_own_steps() const { return has_own_steps_; }
  [[nodiscard]] const PassFinder& passes() const { return activity_.passes(); }
  // Rises whenever its steps are counted anew.
  [[nodiscard]] Word numbering() const { return numbering_; }
  [[nodiscard]] const StepTimes& step_times() const { return step_times_; }
  [[nodiscard]] double BufferUsed() const;  // From 0 to 1.
  [[nodiscard]] const SegmentHeader& header() const { return *segment_; }
  [[nodiscard]] bool IsBelow(const RecordedProcess& other) const;
  // Since its last step ended, or it began. Stops when it ends.
  [[nodiscard]] Nanos TimeInStep() const;
  // Whether it has been without a step or a model's work for far longer than it should.
  [[nodiscard]] bool SeemsStalled() const;
  // Not even polling, for as long as makes a hang.
  [[nodiscard]] bool IsSilentTooLong() const;
  [[nodiscard]] bool IsAtWork() const;
  [[nodiscard]] bool WorksWithoutSteps() const;
  // Whether `worker` evaluated all through one of this process's steps.
  [[nodiscard]] bool IsExplainedBy(const RecordedProcess& worker, Word step) const;

  DueWindows windows;

 private:
  // 0 if it is too long ago, or yet to come.
  [[nodiscard]] Word EndOf(Word step) const;
  void FollowActivity();
  // Since the later of `ticks` and the start of the present step.
  [[nodiscard]] Nanos TimeSince(Word ticks) const;
  [[nodiscard]] bool IsExpectedToStep() const;

  pid_t pid_;
  std::shared_ptr<const SegmentHeader> segment_;
  std::size_t chunks_;
  const TickClock* clock_;
  std::optional<ProcessState> state_;
  std::vector<pid_t> ancestors_;
  JobPlace place_;
  std::string command_;
  Nanos hang_after_;  // 0 for never.
  ProcessActivity activity_;
  StepTimes step_times_;
  CaptureKeeper captures_;
  std::shared_ptr<SampledProcess> sampled_;  // Null if sampling is off.
  bool has_own_steps_ = false;
  Word overdue_work_ = 0;  // When a model last ran in a step that was well on its way to a hang.
  Word steps_ = 0;
  Word numbering_ = 0;
  Word dumps_ = 0;
  Word last_alive_;
  Word ended_ = 0;
  std::string_view ending_;
};

}  // namespace stepscope
