#include "facts/graph/stream_waits.h"

#include <algorithm>
#include <span>

namespace stepscope {

StreamWaitGuesser::StreamWaitGuesser(const Trace& trace)
    : trace_(trace),
      has_wait_calls_(std::ranges::count(trace.forms, Role::kStreamWait, &Form::role) > 0) {}

void StreamWaitGuesser::NoteLaunch(EventId work, bool is_comm) {
  const TrackId stream = trace_.TrackIdOf(work);
  if (last_ != kNoEvent && trace_.TrackIdOf(last_) != stream) last_elsewhere_ = last_;
  EventId awaited = kNoEvent;
  if (is_comm) {
    awaited = last_computation_;
  } else if (follows_wait_call_) {
    awaited = LastEndedBy(last_elsewhere_, trace_.RunStart(work));
  } else if (follows_comm_ && !has_wait_calls_) {
    awaited = last_;
  }
  if (awaited != kNoEvent && trace_.TrackIdOf(awaited) != stream &&
      trace_.TrackOf(awaited).device == trace_.TrackOf(work).device &&
      trace_.End(awaited) <= trace_.RunStart(work))
    awaited_[work] = awaited;
  last_ = work;
  if (!is_comm) last_computation_ = work;
  follows_wait_call_ = false;
  follows_comm_ = is_comm;
}

EventId StreamWaitGuesser::AwaitedBy(EventId work) const {
  if (awaited_.empty()) return kNoEvent;
  const auto found = awaited_.find(work);
  return found == awaited_.end() ? kNoEvent : found->second;
}

// Of `latest` and the work before it on its stream.
EventId StreamWaitGuesser::LastEndedBy(EventId latest, Nanos instant) const {
  if (latest == kNoEvent || trace_.End(latest) <= instant) return latest;
  const std::span<const EventId> stream = trace_.TrackOf(latest).work;
  const auto after = std::ranges::partition_point(
      stream, [&](EventId work) { return trace_.End(work) <= instant; });
  return after == stream.begin() ? kNoEvent : after[-1];
}

}  // namespace stepscope
