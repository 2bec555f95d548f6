#include "record/collect/recorded_process.h"

#include <algorithm>

#include "process/system.h"
#include "trace/recorder_marks.h"

namespace stepscope {

RecordedProcess::RecordedProcess(Arrival arrival, std::size_t chunks, const TickClock& clock)
    : pid_(arrival.pid),
      segment_(std::move(arrival.segment)),
      chunks_(chunks),
      clock_(&clock),
      state_(StateOf(pid_)),
      ancestors_(AncestorsOf(pid_)),
      place_(PlaceIn(EnvironmentOf(pid_).value_or(Environment()))),
      command_(CommandOf(pid_)),
      last_alive_(segment_->start_ticks) {}

RecordedProcess::Changes RecordedProcess::Follow(double slow_factor, bool is_told_to_end) {
  Changes changes;
  if (!is_alive()) return changes;
  const Word now = clock_->Now();
  if (const std::optional<ProcessState> state = StateOf(pid_);
      state && state_ && state->started == state_->started) {
    last_alive_ = now;
  } else {
    End();
    const Ending ending = segment_->ending;
    if (ending != Ending::kUnknown) last_alive_ = segment_->ending_ticks;
    ending_ = ending == Ending::kPlanned  ? kExitedMark
              : is_told_to_end            ? ""
              : ending == Ending::kFailed ? kFailedMark
                                          : kDiedMark;
    changes.has_crashed = has_crashed();
  }

  const Word steps = segment_->steps;
  // The first step includes the start-up, and has no end before it.
  const Word first =
      std::max({steps_, Word{1}, steps - std::min<Word>(steps, SegmentHeader::kRecentSteps / 2)});
  steps_ = steps;
  for (Word step = first; step < steps; ++step) {
    const Word start = EndOf(step - 1), end = EndOf(step);
    if (start != 0 && step_times_.Add(clock_->Between(start, end), slow_factor) &&
        !changes.slow_step)
      changes.slow_step = step;
  }
  captures_.Follow(*segment_, chunks_, *clock_);
  const Word dumps = segment_->dumps_asked;
  changes.asks_for_dump = std::exchange(dumps_, dumps) != dumps;
  return changes;
}

bool RecordedProcess::has_crashed() const { return ending_ == kFailedMark || ending_ == kDiedMark; }

Word RecordedProcess::EndOf(Word step) const {
  const Word ticks = segment_->step_ends[step % SegmentHeader::kRecentSteps];
  return step < steps_ && segment_->steps - step < SegmentHeader::kRecentSteps ? ticks : 0;
}

Nanos RecordedProcess::TimeInStep() const {
  const Word start = steps_ == 0 ? segment_->start_ticks.load() : EndOf(steps_ - 1);
  return start == 0 ? 0 : clock_->Between(start, last_alive_);
}

bool RecordedProcess::SeemsStalled() const {
  const std::optional<Nanos> usual = step_times_.Usual();
  return usual && TimeInStep() / 50 > *usual && TimeInStep() > 10 * kSecond &&
         ending_ != kExitedMark;
}

bool RecordedProcess::IsBelow(const RecordedProcess& other) const {
  return segment_->parent == static_cast<Word>(other.pid_) ||
         std::ranges::find(ancestors_, other.pid_) != ancestors_.end();
}

JobProcess RecordedProcess::Describe() const {
  JobProcess process{pid_, place_.rank, place_.world_size, place_.job, "rank", command_};
  if (const Word size = segment_->world_size; size > 0) {
    process.rank = segment_->rank;
    process.world_size = size;
  }
  return process;
}

Excerpt RecordedProcess::Take(const StepRange& steps, bool is_stalled, Word not_before) const {
  const Word now = clock_->Now();
  const JobProcess process = Describe();
  // From one step earlier, to see an annotation around the end of that one.
  const Word from = std::max(not_before, steps.first < 2 ? 0 : EndOf(steps.first - 2));
  return {TakeSnapshot(*segment_, chunks_, from, now),
          *clock_,
          steps,
          pid_,
          HostName(),
          process.rank,
          process.world_size,
          is_alive() ? now : last_alive_,
          is_stalled,
          ending_,
          captures_.kept()};
}

}  // namespace stepscope
