#pragma once

#include <map>

#include "record/collect/judgements.h"
#include "record/collect/saver.h"
#include "record/collect/step_logger.h"

namespace stepscope {

// What outlasts the rings: each process's step log, and traces around a lasting change of pace.
class Chronicle {
 public:
  Chronicle(std::string folder, std::size_t chunks, const TickClock& clock, bool watches_pace,
            const Say& say)
      : folder_(std::move(folder)),
        chunks_(chunks),
        clock_(&clock),
        watches_pace_(watches_pace),
        writer_(say) {}

  // Cheap to call often. Returns the traces that are due.
  [[nodiscard]] std::vector<Saver::Batch> Follow(const RecordedProcesses& processes);
  // Before it is forgotten.
  void Close(const RecordedProcess& process, bool is_helper);
  // Of traces in a sub-folder, so that the history can point to them.
  void Note(const Saver::Batch& batch, const RecordedProcesses& processes);
  void AwaitFiles() { writer_.AwaitIdle(); }

  [[nodiscard]] std::optional<std::int64_t> MemoryOf(const RecordedProcess& process) const;

 private:
  using Key = std::pair<pid_t, const SegmentHeader*>;

  static Key KeyOf(const RecordedProcess& process) { return {process.pid(), &process.header()}; }
  StepLogger& LoggerOf(const RecordedProcess& process);
  void Settle(const PaceWatch::Settled& settled, const RecordedProcesses& processes,
              std::vector<Saver::Batch>& due);

  std::string folder_;
  std::size_t chunks_;
  const TickClock* clock_;
  bool watches_pace_;
  std::map<Key, StepLogger> loggers_;
  Nanos follow_at_ = 0;
  // Held from when the pace settled, since the rings will have moved on when it changes.
  std::vector<Excerpt> before_;
  Key paced_by_;
  LogWriter writer_;
};

}  // namespace stepscope
