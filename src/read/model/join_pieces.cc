#include "read/limits.h"
#include "read/model/passes.h"
#include "trace/args.h"
#include "trace/sampling_marks.h"

namespace stepscope {

void JoinSampledPieces(Trace& trace) {
  std::vector<bool> continues;
  continues.reserve(trace.forms.size());
  for (const Form& form : trace.forms)
    continues.push_back(form.phase == 'X' && SharedText(trace, form, kContinuesArg) == "true");
  if (std::find(continues.begin(), continues.end(), true) == continues.end()) return;

  const auto is_timed = [&](EventId event) {
    return trace.start[event] >= 0 && trace.start[event] < kMaxTime && trace.duration[event] >= 0 &&
           trace.duration[event] < kMaxDuration;
  };
  BigVector<EventId> joined;
  for (EventId piece = 0; piece + 1 < trace.size(); ++piece) {
    const EventId next = piece + 1;
    if (!continues[trace.form[piece]] || !is_timed(piece) || !is_timed(next) ||
        trace.End(piece) != trace.start[next] || trace.TrackIdOf(piece) != trace.TrackIdOf(next) ||
        trace.FormOf(piece).name != trace.FormOf(next).name)
      continue;
    trace.start[next] = trace.start[piece];
    trace.duration.Set(next, trace.duration[next] + trace.duration[piece]);
    joined.push_back(piece);
  }
  Discard(trace, joined);
}

}  // namespace stepscope
