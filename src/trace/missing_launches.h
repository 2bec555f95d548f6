#pragma once

#include <cstdint>
#include <vector>

#include "trace/args.h"
#include "trace/trace.h"

namespace stepscope {

// Tells why device work has no launch in its trace.
class MissingLaunches {
 public:
  enum class Reason : std::uint8_t {
    kBeforeRecording,  // It was queued by then, and so comes first on its stream.
    kNoCalls,          // The trace has no runtime calls at all.
    kLost,             // The launch was lost, or nothing ties the two together.
  };

  explicit MissingLaunches(const Trace& trace)
      : trace_(trace), correlation_(trace, arg::kCorrelation) {
    for (const Track& track : trace.tracks) {
      const auto* first = std::ranges::find_if(
          track.work, [&](EventId event) { return trace.parent[event] != kNoEvent; });
      first_launched_.push_back(first == track.work.end() ? kNoEvent : *first);
    }
  }

  // Of work whose parent is kNoEvent.
  [[nodiscard]] Reason Why(EventId work) const {
    if (trace_.info.Count(Kind::kRuntimeCall) == 0) return Reason::kNoCalls;
    const EventId first = first_launched_[trace_.TrackIdOf(work)];
    const bool leads = first == kNoEvent || trace_.start[work] <= trace_.start[first];
    return leads && correlation_(work) != 0 ? Reason::kBeforeRecording : Reason::kLost;
  }

 private:
  const Trace& trace_;
  IntegerArg correlation_;
  std::vector<EventId> first_launched_;  // By track.
};

// Whether the trace shows anything that the host did.
[[nodiscard]] inline bool ShowsHost(const TraceInfo& info) {
  return info.Count(Kind::kOperator) + info.Count(Kind::kRuntimeCall) +
             info.Count(Kind::kPythonCall) >
         0;
}
// What time without device work is called where it does not.
inline constexpr std::string_view kIdleWithoutHost = "Idle, host not recorded";

}  // namespace stepscope
