#include "facts/host/frame_time.h"

#include <algorithm>
#include <vector>

namespace stepscope {

IntervalSet TimeInFrames(const Trace& trace, std::span<const TrackId> threads,
                         bool (*is_wanted)(std::string_view)) {
  std::vector<bool> wanted;  // By form.
  wanted.reserve(trace.forms.size());
  for (const Form& form : trace.forms)
    wanted.push_back(form.kind == Kind::kPythonCall && is_wanted(trace.strings[form.name]));
  if (std::ranges::count(wanted, true) == 0) return {};
  BigVector<Interval> spans;
  for (const TrackId thread : threads) {
    if (thread >= trace.tracks.size()) continue;
    for (const EventId frame : trace.tracks[thread].frames) {
      if (wanted[trace.form[frame]]) spans.push_back(trace.Span(frame));
    }
  }
  return IntervalSet::FromUnsorted(std::move(spans));
}

}  // namespace stepscope
