#pragma once

#include <map>

#include "record/collect/history.h"
#include "record/collect/pass_finder.h"
#include "record/collect/tick_clock.h"

namespace stepscope {

// What a process does between the ends of its own steps, as read from its newest records. This
// costs the job nothing. Times are ticks.
class ProcessActivity {
 public:
  ProcessActivity(const SegmentHeader& segment, std::size_t chunks, const TickClock& clock, int pid)
      : segment_(&segment),
        chunks_(chunks),
        clock_(&clock),
        stepping_thread_(static_cast<std::uint32_t>(pid)) {}

  // Cheap to call often. Returns whether the passes have been counted anew.
  bool Look(bool has_ended);
  // Whether a model ran all through `step`, and far more than since `before`, as it does when a
  // step includes an evaluation. A pause of `longest_pause` says no.
  [[nodiscard]] bool Evaluated(Word before, Word start, Word end, Nanos longest_pause) const;

  // Without any once the process has trained.
  [[nodiscard]] const PassFinder& passes() const { return passes_; }
  // As the records that the job would have written for them.
  [[nodiscard]] Snapshot::Part PassesAsSteps(Word from) const;

  [[nodiscard]] Word last_work() const { return last_work_; }  // Of a model.
  [[nodiscard]] Word last_call() const { return last_call_; }  // Of any kind, on the main thread.
  [[nodiscard]] bool is_in_call() const { return is_in_call_; }

 private:
  void FeedPasses(const History& history, const std::vector<ModelCall>& kinds);

  const SegmentHeader* segment_;
  std::size_t chunks_;
  const TickClock* clock_;
  std::uint32_t stepping_thread_;
  Word looked_ = 0;
  Word needed_from_ = 0;
  Word last_work_ = 0;
  Word last_call_ = 0;
  Nanos last_kernel_ = 0;
  bool is_in_call_ = false;
  bool has_trained_ = false;
  std::map<std::uint32_t, Word> fed_until_;  // By thread.
  PassFinder passes_;
};

}  // namespace stepscope
