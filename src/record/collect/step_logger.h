#pragma once

#include "record/collect/log_writer.h"
#include "record/collect/pace_watch.h"
#include "record/collect/recorded_process.h"
#include "record/collect/ring_follower.h"
#include "record/collect/thinned_steps.h"

namespace stepscope {

// Makes the step log of one process.
class StepLogger {
 public:
  StepLogger(const RecordedProcess& process, std::size_t chunks, const TickClock& clock)
      : clock_(&clock), follower_(process.header(), chunks) {}

  // Logs the steps that had ended by the last call, or all if this one is the last. Returns the
  // paces at which they have settled.
  std::vector<PaceWatch::Settled> Follow(const RecordedProcess& process, bool is_last);
  void Note(SavedSteps saved) { saved_.push_back(std::move(saved)); }
  // Cheap to call often.
  void Write(const RecordedProcess& process, const std::string& folder, LogWriter& writer,
             bool is_last);
  void RemoveFile(LogWriter& writer) const {
    if (!path_.empty()) writer.Remove(path_);
  }

  [[nodiscard]] std::int64_t memory() const { return memory_; }  // 0 if unknown.

 private:
  using StepEnd = RingFollower::StepEnd;

  // All that begins anew when the steps are counted anew.
  struct Count {
    Word numbering = 0;
    std::optional<StepEnd> logged;  // The last.
    ThinnedSteps steps;
    PaceWatch pace;
    std::size_t unwritten = 0;   // Rows.
    std::size_t file_bytes = 0;  // 0 if the file has none of these steps.
  };

  void AddPasses(const PassFinder& passes);
  [[nodiscard]] LoggedSteps StepsUpTo(const StepEnd& end, Word start, std::int64_t memory);

  const TickClock* clock_;
  RingFollower follower_;
  std::vector<StepEnd> ends_;  // Not yet logged.
  Count count_;
  StepLogHead head_;
  std::vector<SavedSteps> saved_;
  std::size_t written_saved_ = 0;
  std::string path_;
  Nanos write_at_ = 0;
  Word looked_ = 0;
  std::int64_t memory_ = 0;
  std::int64_t earlier_memory_ = 0;
};

}  // namespace stepscope
