#include "symptoms/last_stacks.h"

#include <fmt/format.h>

#include <algorithm>

#include "facts/host/sampled_frames.h"
#include "read/dialect/frame_names.h"
#include "symptoms/last_position.h"
#include "trace/recorder_marks.h"
#include "trace/sampling_marks.h"

namespace stepscope {
namespace {

EventId InnermostUnfinished(const Trace& trace, const Track& track) {
  if (track.frames.empty()) return kNoEvent;
  const EventId last = track.frames[track.frames.size() - 1];
  return IsUnfinished(trace, last) ? last : kNoEvent;
}

// Of the user's frames on the stack that ends with `frame`.
EventId OutermostOwn(const Trace& trace, EventId frame) {
  EventId outermost = kNoEvent;
  for (; frame != kNoEvent; frame = trace.parent[frame]) {
    if (trace.FormOf(frame).Has(Trait::kUserCode)) outermost = frame;
  }
  return outermost;
}

// An error unwinds the stack before the process ends, and the recorder does not always hear its
// traceback. This is the last sample in the user's function that ran the last step, or kNoEvent.
EventId InnermostBeforeError(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (!trace.strings.Find(kFailedMark)) return kNoEvent;
  const Step& step = facts.steps.back();
  const std::span<const EventId> frames = trace.tracks[step.thread].frames;
  const EventId outermost = OutermostOwn(trace, trace.InnermostAt(frames, step.host.start));
  return outermost == kNoEvent ? kNoEvent : trace.InnermostAt(frames, trace.End(outermost) - 1);
}

}  // namespace

std::string LastStacks::Frame::Text() const {
  if (file.empty()) return function;
  return line == 0 ? fmt::format("{} ({})", function, file)
                   : fmt::format("{} ({}:{})", function, file, line);
}

std::string LastStacks::Place() const {
  if (threads.empty() || !threads[0].runs_steps) return "";
  const std::vector<Frame>& frames = threads[0].frames;
  const auto own = std::ranges::find(frames, true, &Frame::is_user_code);
  return (own == frames.end() ? frames[0] : *own).Text();
}

LastStacks LastStacks::From(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (!HasSampledFrames(trace)) return {};
  const IntegerArg line(trace, kLineArg);
  LastStacks stacks;
  for (TrackId id = 0; id < trace.tracks.size(); ++id) {
    const Track& track = trace.tracks[id];
    Thread thread{std::string(BareThreadName(trace.strings[track.label])),
                  id == facts.steps.back().thread};
    EventId frame = InnermostUnfinished(trace, track);
    if (thread.runs_steps && OutermostOwn(trace, frame) == kNoEvent) {
      if (const EventId earlier = InnermostBeforeError(facts); earlier != kNoEvent) frame = earlier;
    }
    for (; frame != kNoEvent; frame = trace.parent[frame]) {
      const FrameName name(trace.Name(frame));
      thread.frames.push_back({std::string(name.function), std::string(name.file),
                               line(frame).value_or(0), trace.FormOf(frame).Has(Trait::kUserCode),
                               trace.duration[frame]});
      if (IsWorkerLoop(trace.Name(frame))) break;
    }
    if (thread.name.empty()) thread.name = fmt::format("thread {}", trace.strings[track.thread]);
    if (!thread.frames.empty()) stacks.threads.push_back(std::move(thread));
  }
  std::ranges::stable_sort(stacks.threads, std::greater(), &Thread::runs_steps);
  return stacks;
}

}  // namespace stepscope
