#include "symptoms/batch_making.h"

#include <set>
#include <unordered_map>

#include "base/interval_set.h"
#include "facts/host/sampled_frames.h"
#include "facts/host/threads.h"
#include "read/dialect/frame_names.h"

namespace stepscope {
namespace {

struct InBatch {
  EventId innermost = kNoEvent;  // Of the user's frames.
  EventId outermost = kNoEvent;
};

// For the frames in which a batch is being made. Those around them may be the user's too, but are
// the training loop's.
std::unordered_map<EventId, InBatch> FramesInBatches(const Trace& trace, const Track& track) {
  std::unordered_map<EventId, InBatch> inside;
  for (const EventId frame : track.frames) {
    const auto caller = inside.find(trace.parent[frame]);
    if (caller == inside.end() && !MakesBatch(trace.Name(frame))) continue;
    InBatch own = caller == inside.end() ? InBatch() : caller->second;
    if (trace.FormOf(frame).Has(Trait::kUserCode))
      own = {frame, own.outermost == kNoEvent ? frame : own.outermost};
    inside[frame] = own;
  }
  return inside;
}

BatchMaking::Functions FunctionsOf(const Trace& trace, EventId frame, InBatch in) {
  if (in.innermost == kNoEvent) return {trace.Name(frame), ""};
  return {trace.Name(in.innermost), in.innermost == in.outermost ? "" : trace.Name(in.outermost)};
}

}  // namespace

BatchMaking::BatchMaking(const Facts& facts, bool has_workers) {
  const Trace& trace = facts.trace;
  IntervalSet steady;
  for (int step = 0; step < std::ssize(facts.steps); ++step) {
    if (facts.IsSteady(step)) steady.Add(facts.steps[step].host);
  }
  steps = steady.LengthWithin(trace.info.span);
  std::set<std::string_view> labels;
  for (TrackId thread = 0; thread < trace.tracks.size(); ++thread) {
    const std::string_view label = trace.strings[trace.tracks[thread].label];
    if (has_workers ? !trace.tracks[thread].is_loader_worker
                    : !facts.Shared<HostThreads>().IsStepping(thread))
      continue;
    const auto inside = FramesInBatches(trace, trace.tracks[thread]);
    facts.Shared<FrameSamples>().ForEachStretch(thread, [&](const FrameSamples::Stretch& stretch) {
      const Nanos time = steady.LengthWithin(stretch.span);
      if (time == 0) return;
      if (has_workers) labels.insert(label);
      const auto in = inside.find(stretch.frame);
      if (in == inside.end()) return;
      for (Spent* spent : {&busy, &by_function[FunctionsOf(trace, stretch.frame, in->second)]})
        *spent = {spent->time + time, spent->samples + stretch.samples};
    });
  }
  workers = std::ssize(labels);
}

}  // namespace stepscope
