#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "trace/args.h"
#include "trace/trace.h"

namespace stepscope {

// Below this many samples a function is not named, and below that many its naming is qualified.
inline constexpr std::int64_t kFewestSamplesToName = 3;
inline constexpr std::int64_t kFewSamples = 20;

[[nodiscard]] bool HasSampledFrames(const Trace& trace);
// When the stacks were read, in order. Empty if the trace does not say.
[[nodiscard]] std::vector<Nanos> SampleInstants(const Trace& trace);

// What can be said from Python frames, given that a sampled one is known only at its samples: its
// edges are guesses, and between two samples any other function may have run.
class FrameSamples {
 public:
  explicit FrameSamples(const Trace& trace);

  [[nodiscard]] bool IsSampled(EventId frame) const;
  // 0 for a frame that is exact.
  [[nodiscard]] std::int64_t Count(EventId frame) const;
  // The mean time between its samples, which a busy machine stretches. Likewise.
  [[nodiscard]] Nanos Gap(EventId frame) const;

  // The innermost frame that is known to hold all of `span`, or kNoEvent. Among exact frames, the
  // one that holds `instant`.
  [[nodiscard]] EventId Over(TrackId thread, Interval span, Nanos instant) const;
  // Likewise for a host event. A short operator is known by the outermost one around it.
  [[nodiscard]] EventId Around(EventId event) const;

  // A stretch in which one frame is the innermost: one sample's, or all of an exact frame's.
  struct Stretch {
    EventId frame = kNoEvent;
    Interval span;
    std::int64_t samples = 0;

    // When the sample was taken, which is the one moment that is certain.
    [[nodiscard]] Nanos Middle() const { return span.start + span.Length() / 2; }
  };
  // In time order.
  void ForEachStretch(TrackId thread, const std::function<void(const Stretch&)>& visit) const;

 private:
  const Trace& trace_;
  IntegerArg samples_;
};

}  // namespace stepscope
