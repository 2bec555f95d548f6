#include "facts/host/sampled_frames.h"

#include <algorithm>
#include <vector>

#include "trace/sampling_marks.h"

namespace stepscope {
namespace {

// No real stack is deeper, and a made-up one must not cost its depth for every event.
constexpr int kLongestFrameClimb = 1024;

}  // namespace

bool HasSampledFrames(const Trace& trace) {
  return std::ranges::any_of(trace.forms,
                             [](const Form& form) { return form.Has(Trait::kSampled); });
}

std::vector<Nanos> SampleInstants(const Trace& trace) {
  std::vector<Nanos> instants;
  if (std::ranges::find(trace.forms, Role::kSample, &Form::role) == trace.forms.end())
    return instants;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (trace.RoleOf(event) == Role::kSample && trace.info.span.Holds(trace.start[event]))
      instants.push_back(trace.start[event]);
  }
  std::ranges::sort(instants);
  return instants;
}

FrameSamples::FrameSamples(const Trace& trace) : trace_(trace), samples_(trace, kSamplesArg) {}

bool FrameSamples::IsSampled(EventId frame) const {
  return trace_.FormOf(frame).Has(Trait::kSampled);
}

std::int64_t FrameSamples::Count(EventId frame) const {
  constexpr std::int64_t kMost = std::int64_t{1} << 31;
  return IsSampled(frame) ? std::clamp<std::int64_t>(samples_(frame).value_or(1), 1, kMost) : 0;
}

Nanos FrameSamples::Gap(EventId frame) const {
  return IsSampled(frame) ? std::max<Nanos>(1, trace_.duration[frame] / Count(frame)) : 0;
}

EventId FrameSamples::Over(TrackId thread, Interval span, Nanos instant) const {
  // A function that most samples of a fast loop hit seems to run without a break for a while.
  constexpr Nanos kSamplesOnEachSide = 5;
  const std::span<const EventId> frames = trace_.tracks[thread].frames;
  const EventId exact = trace_.InnermostAt(frames, instant);
  const EventId seen = trace_.InnermostAt(frames, span.start + span.Length() / 2);
  if (seen == kNoEvent || !IsSampled(seen))
    return exact == kNoEvent || IsSampled(exact) ? kNoEvent : exact;

  const bool holds_sample = span.Length() >= Gap(seen);
  EventId frame = seen;
  for (int level = 0; frame != kNoEvent && level < kLongestFrameClimb; ++level) {
    const Nanos spare = std::min(span.start - trace_.start[frame], trace_.End(frame) - span.end);
    const Nanos gap = Gap(frame);
    if (holds_sample ? spare >= -gap : spare / kSamplesOnEachSide >= gap) return frame;
    frame = trace_.parent[frame];
  }
  return kNoEvent;
}

EventId FrameSamples::Around(EventId event) const {
  EventId outermost = event;
  const bool is_sampled =
      !trace_.TrackOf(event).frames.empty() && IsSampled(trace_.TrackOf(event).frames[0]);
  for (int level = 0; is_sampled && trace_.op[outermost] != kNoEvent && level < kLongestFrameClimb;
       ++level)
    outermost = trace_.op[outermost];
  return Over(trace_.TrackIdOf(event), trace_.Span(outermost), trace_.start[event]);
}

void FrameSamples::ForEachStretch(TrackId thread,
                                  const std::function<void(const Stretch&)>& visit) const {
  // A long sleep is cut into fewer stretches, of several samples each.
  constexpr std::int64_t kMostCuts = 1000;
  const auto cut = [&](EventId frame, Interval span) {
    if (span.Length() <= 0) return;
    if (!IsSampled(frame)) return visit({frame, span, 0});
    const std::int64_t samples = (span.Length() + Gap(frame) / 2) / Gap(frame);
    const std::int64_t cuts = std::clamp<std::int64_t>(samples, 1, kMostCuts);
    const Nanos length = span.Length() / cuts;
    for (std::int64_t index = 0; index < cuts; ++index) {
      const Nanos start = span.start + index * length;
      visit({frame,
             {start, index + 1 == cuts ? span.end : start + length},
             samples / cuts + (index < samples % cuts ? 1 : 0)});
    }
  };
  std::vector<EventId> open;
  Nanos now = 0;
  const auto close_until = [&](EventId parent) {
    for (; !open.empty() && open.back() != parent; open.pop_back()) {
      cut(open.back(), {now, trace_.End(open.back())});
      now = std::max(now, trace_.End(open.back()));
    }
  };
  for (const EventId frame : trace_.tracks[thread].frames) {
    close_until(trace_.parent[frame]);
    if (!open.empty()) cut(open.back(), {now, trace_.start[frame]});
    now = trace_.start[frame];
    open.push_back(frame);
  }
  close_until(kNoEvent);
}

}  // namespace stepscope
