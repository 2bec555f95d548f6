#include "symptoms/host/python_pauses.h"

#include "facts/host/autograd_pauses.h"
#include "facts/host/element_loops.h"
#include "facts/host/frame_time.h"
#include "read/dialect/python_frames.h"
#include "symptoms/host/interruptions.h"

namespace stepscope {

PythonPauses::PythonPauses(const Facts& facts) {
  // Shorter pauses are the cost of calling operators, which tracing every Python call multiplies.
  constexpr Nanos kShortestSampled = 200 * kMicrosecond;
  constexpr Nanos kShortestTraced = kMillisecond;
  const Trace& trace = facts.trace;
  const TrackId id = facts.steps[0].thread;
  const Track& thread = trace.tracks[id];
  has_stacks = !thread.frames.empty();
  is_sampled = has_stacks && trace.info.sampling_interval &&
               trace.FormOf(thread.frames[0]).Has(Trait::kSampled);
  const Nanos least = is_sampled ? kShortestSampled : kShortestTraced;
  between_calls = PausesBetweenCalls(facts, least);
  if (!has_stacks) return;

  const auto& host = facts.Shared<HostTime>();
  const IntervalSet unclaimed = host.unblocked.Minus(host.spoken_for);
  in_chores = Common(TimeInFrames(trace, {&id, 1}, CallsOperatorsForAChore), unclaimed);
  between_calls = between_calls.Minus(in_chores);
  element_loops = FindElementLoops(trace, thread).Minus(host.spoken_for).Minus(in_chores);
  in_autograd =
      Common(PausesInAutograd(facts, id, least), unclaimed).Minus(in_chores).Minus(element_loops);
}

}  // namespace stepscope
