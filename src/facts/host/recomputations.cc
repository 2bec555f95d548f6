#include "facts/host/recomputations.h"

#include <algorithm>

#include "read/dialect/checkpoint_frames.h"
#include "trace/ancestor_search.h"

namespace stepscope {
namespace {

class RecomputationFinder {
 public:
  RecomputationFinder(const Trace& trace, TrackId thread)
      : trace_(trace), calls_(trace.tracks[thread].calls) {}

  // The recomputation that a frame or module stands for, if any.
  [[nodiscard]] std::optional<Recomputation> Of(EventId event) const {
    const CheckpointFrame frame = FrameOf(event);
    if (frame != CheckpointFrame::kRecompute && frame != CheckpointFrame::kBackward &&
        trace_.RoleOf(event) != Role::kModule)
      return std::nullopt;
    // The hook's own work, such as comparing the tensors, is checkpointing's too.
    const EventId hook = frame == CheckpointFrame::kRecompute ? HookAround(event) : kNoEvent;
    Interval span = trace_.Span(hook == kNoEvent ? event : hook);
    const EventId during = BackwardAround(span.start);
    if (during == kNoEvent) return std::nullopt;
    span.end = std::min(span.end, trace_.End(during));
    if (frame == CheckpointFrame::kBackward) span.end = InnerBackwardStart(span);
    return Recomputation{span, during, OriginOf(during)};
  }

 private:
  [[nodiscard]] CheckpointFrame FrameOf(EventId event) const {
    const Form& form = trace_.FormOf(event);
    if (form.kind != Kind::kPythonCall || form.Has(Trait::kSampled)) return CheckpointFrame::kNone;
    return CheckpointFrameNamed(trace_.Name(event));
  }

  [[nodiscard]] bool IsBackward(EventId call) const {
    return trace_.FormOf(call).Has(Trait::kAutograd) || trace_.ForwardOf(call) != kNoEvent;
  }

  [[nodiscard]] EventId HookAround(EventId frame) const {
    constexpr int kMostWrappers = 8;
    for (int level = 0; level < kMostWrappers && frame != kNoEvent; ++level) {
      if (FrameOf(frame) == CheckpointFrame::kUnpack) return frame;
      frame = trace_.parent[frame];
    }
    return kNoEvent;
  }

  [[nodiscard]] EventId LastBefore(std::span<const EventId> events, Nanos instant) const {
    const auto after = std::ranges::partition_point(
        events, [&](EventId event) { return trace_.start[event] < instant; });
    return after == events.begin() ? kNoEvent : *(after - 1);
  }

  // The innermost of `from` and its ancestors that is wanted and still runs at the instant.
  template <typename IsWanted>
  [[nodiscard]] EventId Running(const AncestorSearch& search, EventId from, Nanos instant,
                                IsWanted is_wanted) const {
    constexpr int kMostLevels = 16;
    for (int level = 0; level < kMostLevels; ++level, from = trace_.parent[from]) {
      from = search.From(from, trace_.parent, is_wanted);
      if (from == kNoEvent || trace_.End(from) > instant) return from;
    }
    return kNoEvent;
  }

  [[nodiscard]] EventId BackwardAround(Nanos instant) const {
    return Running(backward_, LastBefore(calls_, instant), instant,
                   [this](EventId call) { return IsBackward(call); });
  }

  // Reentrant checkpointing goes on to differentiate what it has recomputed.
  [[nodiscard]] Nanos InnerBackwardStart(Interval span) const {
    for (const EventId call : trace_.StartingIn(calls_, span)) {
      if (IsBackward(call)) return trace_.start[call];
    }
    return span.end;
  }

  // The forward operator is whichever first needs a dropped tensor, deep inside what was
  // checkpointed, so the call of checkpoint() around it says more.
  [[nodiscard]] EventId OriginOf(EventId backward) const {
    const EventId forward = trace_.ForwardOf(backward);
    if (forward == kNoEvent) return kNoEvent;
    const Nanos instant = trace_.start[forward];
    const EventId call =
        Running(checkpoint_, LastBefore(trace_.TrackOf(forward).frames, instant), instant,
                [this](EventId frame) { return FrameOf(frame) == CheckpointFrame::kCall; });
    return call == kNoEvent ? forward : call;
  }

  const Trace& trace_;
  std::span<const EventId> calls_;
  AncestorSearch backward_;
  AncestorSearch checkpoint_;
};

}  // namespace

std::vector<Recomputation> FindRecomputations(const Trace& trace, TrackId thread,
                                              std::span<const EventId> events) {
  const RecomputationFinder finder(trace, thread);
  std::vector<Recomputation> found;
  for (const EventId event : events) {
    if (!found.empty() && trace.start[event] < found.back().span.end) continue;
    const std::optional<Recomputation> own = finder.Of(event);
    if (!own) continue;
    // A hook may have had to recompute its own inputs first.
    while (!found.empty() && found.back().span.end > own->span.start) found.pop_back();
    found.push_back(*own);
  }
  return found;
}

}  // namespace stepscope
