#include "facts/host/own_frame.h"

#include "read/dialect/python_frames.h"

namespace stepscope {

OwnFrame OwnFrameAround(const Trace& trace, EventId leaf) {
  // No answer lies further up a real stack, and a damaged one may be very deep.
  constexpr int kLongestClimb = 256;
  OwnFrame own{.frame = leaf};
  for (int level = 0;; ++level) {
    if (own.frame == kNoEvent || level == kLongestClimb) return {};
    if (trace.FormOf(own.frame).Has(Trait::kUserCode)) break;
    own.callee = own.frame;
    own.frame = trace.parent[own.frame];
  }
  if (own.callee == kNoEvent || !RunsTheFramework(trace.Name(own.callee))) return own;
  own.is_frameworks = true;
  for (EventId frame = leaf; frame != own.frame; frame = trace.parent[frame]) {
    if (DoesAChore(trace.Name(frame))) own = {own.frame, frame, false};
  }
  return own;
}

}  // namespace stepscope
