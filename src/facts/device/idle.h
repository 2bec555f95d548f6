#pragma once

#include <array>
#include <functional>

#include "facts/facts.h"
#include "facts/host/places.h"

namespace stepscope {

enum class IdleCause : std::uint8_t {
  // The next work had not been launched yet, because the host was in one of these, the first
  // counting most.
  kDataLoading,
  kCompile,
  kAllocation,
  kHostCollective,
  kSync,  // Or it was catching up, having lost its lead in a blocking call.
  kHost,
  // The next work had been launched.
  kLaunch,  // During the gap.
  kQueued,  // Before it.
  // Its launch is not in the trace.
  kBeforeRecording,  // Because it was queued before recording began.
  kUnknown,
  // The host was held up by the profiler, before or in the launch.
  kProfiler,
};
inline constexpr std::array<std::string_view, 11> kIdleCauseNames = {
    "data_loading", "compile", "allocation",       "host_collective", "sync",    "host",
    "launch",       "queued",  "before_recording", "unknown",         "profiler"};
constexpr std::string_view NameOf(IdleCause cause) {
  return kIdleCauseNames[static_cast<std::size_t>(cause)];
}

// A stretch with one cause, in which nothing ran on a device.
struct Idle {
  Interval span;
  IdleCause cause = IdleCause::kUnknown;
  Interval gap;                // The whole gap that it is part of.
  EventId next = kNoEvent;     // The work that ends the gap.
  TrackId thread = 0;          // The one that launches that work.
  const Sync* sync = nullptr;  // For kSync.
};

enum class IdleScope : std::uint8_t {
  kDevice,  // Nothing runs, between the device's first event and its last.
  kSteps,   // Nothing but communication runs, from the first step's start to the last one's end.
};

// Explains every idle instant of a device exactly once, in time order.
void ForEachIdle(const Facts& facts, std::int64_t device, IdleScope scope,
                 const std::function<void(const Idle&)>& visit);

// Shares out a stretch among the places that are to blame for it.
void BlameIdle(const Facts& facts, const Idle& idle, const Places::Visit& visit);

}  // namespace stepscope
