#pragma once

#include <span>
#include <vector>

#include "trace/trace.h"

namespace stepscope {

// A stretch of the backward pass in which a part of the forward pass runs again, as under
// activation checkpointing.
struct Recomputation {
  Interval span;
  EventId during = kNoEvent;  // The innermost backward operator around it.
  EventId origin = kNoEvent;  // Where in the forward pass it was arranged, if that was recorded.
};

// Those of one thread, in order and apart. `events` are its frames, or its calls if those mark the
// modules.
[[nodiscard]] std::vector<Recomputation> FindRecomputations(const Trace& trace, TrackId thread,
                                                            std::span<const EventId> events);

}  // namespace stepscope
