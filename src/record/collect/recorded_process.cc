#include "record/collect/recorded_process.h"

#include <algorithm>

#include "process/system.h"
#include "trace/recorder_marks.h"

namespace stepscope {

RecordedProcess::RecordedProcess(Arrival arrival, std::size_t chunks, const TickClock& clock,
                                 Nanos hang_after, SamplingThread& sampler)
    : pid_(arrival.pid),
      segment_(std::move(arrival.segment)),
      chunks_(chunks),
      clock_(&clock),
      state_(StateOf(pid_)),
      ancestors_(AncestorsOf(pid_)),
      place_(PlaceIn(EnvironmentOf(pid_).value_or(Environment()))),
      command_(CommandOf(pid_)),
      hang_after_(hang_after),
      activity_(*segment_, chunks, clock, pid_),
      sampled_(sampler.Add(pid_, segment_)),
      last_alive_(segment_->start_ticks) {}

void RecordedProcess::End() {
  ended_ = clock_->Now();
  if (!sampled_) return;
  sampled_->End();
  last_alive_ = std::max(last_alive_, sampled_->last_sampled());
}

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

  FollowActivity();
  const Word steps = has_own_steps_ ? segment_->steps.load() : activity_.passes().count();
  // The first step includes the start-up, and has no end before it.
  const Word first =
      std::max({steps_, Word{1}, steps - std::min<Word>(steps, SegmentHeader::kRecentSteps / 2)});
  steps_ = steps;
  for (Word step = first; step < steps; ++step) {
    if (step < segment_->excused_steps) continue;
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

// A process that takes its usual steps needs no closer look.
void RecordedProcess::FollowActivity() {
  const bool begins_own_steps = !has_own_steps_ && segment_->steps > 0;
  has_own_steps_ = has_own_steps_ || begins_own_steps;
  const Nanos usual = step_times_.Usual().value_or(0);
  const bool is_overdue = TimeInStep() > std::max(2 * usual, 200 * kMillisecond) ||
                          (hang_after_ > 0 && TimeInStep() > hang_after_ / 4);
  const bool has_recounted = (!has_own_steps_ || is_overdue) && activity_.Look(!is_alive());
  if (TimeInStep() > hang_after_ / 2) overdue_work_ = activity_.last_work();
  if (begins_own_steps || (has_recounted && !has_own_steps_)) {
    // A validation before the training must not use up the schedule.
    if (begins_own_steps) windows = {};
    steps_ = 0;
    ++numbering_;
    step_times_ = {};
  }
}

bool RecordedProcess::has_crashed() const { return ending_ == kFailedMark || ending_ == kDiedMark; }

bool RecordedProcess::has_exited() const { return ending_ == kExitedMark; }

Word RecordedProcess::EndOf(Word step) const {
  if (!has_own_steps_) {
    const PassFinder& passes = activity_.passes();
    const Word age = passes.count() - step;
    return step < passes.count() && age <= passes.ends().size()
               ? passes.ends()[passes.ends().size() - age].ticks
               : 0;
  }
  const Word ticks = segment_->step_ends[step % SegmentHeader::kRecentSteps];
  return step < steps_ && segment_->steps - step < SegmentHeader::kRecentSteps ? ticks : 0;
}

Nanos RecordedProcess::TimeInStep() const {
  const Word start = steps_ == 0 ? segment_->start_ticks.load() : EndOf(steps_ - 1);
  return start == 0 ? 0 : clock_->Between(start, last_alive_);
}

Nanos RecordedProcess::TimeSince(Word ticks) const {
  return ticks == 0 ? TimeInStep() : std::min(TimeInStep(), clock_->Between(ticks, last_alive_));
}

// A server that has idled before, and is in no call, is waiting for requests.
bool RecordedProcess::IsExpectedToStep() const {
  if (!has_own_steps_ && step_times_.has_idled() && !activity_.is_in_call()) return false;
  return steps_ > 0 || segment_->world_size > 1;
}

bool RecordedProcess::IsSilentTooLong() const {
  return is_alive() && IsExpectedToStep() && hang_after_ > 0 &&
         TimeSince(std::max(activity_.last_work(), activity_.last_call())) > hang_after_;
}

bool RecordedProcess::IsAtWork() const {
  const Nanos recently = hang_after_ > 0 ? hang_after_ / 2 : 10 * kSecond;
  const bool has_worked = steps_ > 0 || activity_.last_work() != 0;
  return is_alive() && has_worked && TimeSince(activity_.last_work()) <= recently;
}

// It counts for a while after the step has ended, since the ranks that waited resume only then.
bool RecordedProcess::WorksWithoutSteps() const {
  return overdue_work_ != 0 && clock_->Between(overdue_work_, clock_->Now()) <= hang_after_;
}

bool RecordedProcess::SeemsStalled() const {
  if (ending_ == kExitedMark || !IsExpectedToStep()) return false;
  // Calls that are not a model's are polling only if another rank may be waiting.
  const Nanos quiet = TimeSince(
      std::max(activity_.last_work(), segment_->world_size > 1 ? 0 : activity_.last_call()));
  if (hang_after_ > 0 && quiet > hang_after_) return true;
  const std::optional<Nanos> usual = step_times_.Usual();
  return usual && quiet / 50 > *usual && quiet > 10 * kSecond &&
         (has_own_steps_ || activity_.is_in_call());
}

bool RecordedProcess::IsExplainedBy(const RecordedProcess& worker, Word step) const {
  const Word before = step < 2 ? 0 : EndOf(step - 2), start = EndOf(step - 1), end = EndOf(step);
  return before != 0 &&
         worker.activity_.Evaluated(before, start, end, clock_->Between(start, end) / 2);
}

double RecordedProcess::BufferUsed() const {
  return std::min(1.0, static_cast<double>(segment_->generation) / static_cast<double>(chunks_));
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
  // One that we merely cannot see any more might write on.
  const bool is_surely_over = !is_alive() && segment_->ending != Ending::kUnknown;
  Snapshot snapshot = is_surely_over ? BorrowSnapshot(segment_, chunks_, from, now)
                                     : TakeSnapshot(*segment_, chunks_, from, now);
  // In a whole history the reader finds tokens itself, and also tells prefill from decode.
  const bool is_left_to_reader = activity_.passes().are_tokens() && !is_alive() && !has_crashed() &&
                                 !is_stalled && steps.first == 0 && !steps.must_be_whole;
  if (!has_own_steps_ && !is_left_to_reader)
    snapshot.parts.insert(snapshot.parts.begin(), activity_.PassesAsSteps(from));
  return {std::move(snapshot),
          *clock_,
          steps,
          pid_,
          HostName(),
          process.rank,
          process.world_size,
          is_alive() ? now : last_alive_,
          is_stalled && ending_ != kExitedMark && (SeemsStalled() || !IsAtWork()),
          ending_,
          captures_.kept(),
          sampled_ ? std::make_shared<const Samples>(sampled_->Take()) : nullptr};
}

}  // namespace stepscope
