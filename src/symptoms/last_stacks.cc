#include "symptoms/last_stacks.h"

#include <fmt/format.h>

#include <algorithm>

#include "facts/host/sampled_frames.h"
#include "read/dialect/frame_names.h"
#include "symptoms/last_position.h"
#include "trace/sampling_marks.h"

namespace stepscope {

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
    Thread thread{std::string(trace.strings[track.label]), id == facts.steps.back().thread};
    for (std::size_t index = track.frames.size(); index-- > 0;) {
      const EventId frame = track.frames[index];
      const Form& form = trace.FormOf(frame);
      if (!form.Has(Trait::kSampled) || !IsUnfinished(trace, frame)) continue;
      const FrameName name(trace.Name(frame));
      thread.frames.push_back({std::string(name.function), std::string(name.file),
                               line(frame).value_or(0), form.Has(Trait::kUserCode),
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
