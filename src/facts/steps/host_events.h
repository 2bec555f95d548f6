#pragma once

#include <algorithm>
#include <vector>

#include "trace/args.h"
#include "trace/trace.h"

namespace stepscope {

// The calls and exact Python frames of all threads whose form `matches`, by start and the longer
// first. It reads no event if no form does.
template <typename Matches>
[[nodiscard]] std::vector<EventId> HostEventsWhere(const Trace& trace, Matches matches) {
  std::vector<std::uint8_t> is_wanted(trace.forms.size());
  for (FormId id = 0; id < trace.forms.size(); ++id) {
    const Form& form = trace.forms[id];
    is_wanted[id] =
        (IsCall(form.kind) || (form.kind == Kind::kPythonCall && !form.Has(Trait::kSampled))) &&
                matches(form)
            ? 1
            : 0;
  }
  std::vector<EventId> events;
  if (std::ranges::find(is_wanted, 1) == is_wanted.end()) return events;
  for (const Track& track : trace.tracks) {
    for (const auto* list : {&track.calls, &track.frames}) {
      const auto sorted = std::ssize(events);
      for (const EventId event : *list) {
        if (is_wanted[trace.form[event]] != 0) events.push_back(event);
      }
      std::ranges::inplace_merge(events, events.begin() + sorted, {}, [&](EventId event) {
        return std::pair(trace.start[event], -trace.duration[event]);
      });
    }
  }
  return events;
}

// Whether recording began or ended inside it.
[[nodiscard]] inline bool IsPartlyRecorded(const Trace& trace, EventId mark) {
  return SharedText(trace, trace.FormOf(mark), arg::kFinished) == "false" ||
         SharedText(trace, trace.FormOf(mark), arg::kStartKnown) == "false";
}

// When the last operator or runtime call that a thread starts in `window` ends, within the window.
[[nodiscard]] inline Nanos EndOfCalls(const Trace& trace, TrackId thread, Interval window) {
  Nanos end = window.start;
  for (const EventId call : trace.StartingIn(trace.tracks[thread].calls, window)) {
    if (trace.KindOf(call) != Kind::kAnnotation) end = std::max(end, trace.End(call));
  }
  return std::max(window.start, std::min(end, window.end));
}

// Until when the profiler was recording, if it still was at `instant`.
[[nodiscard]] inline Nanos RecordedUntil(const Trace& trace, Nanos instant) {
  const auto end = trace.info.recording_end;
  return end && *end >= instant ? std::min(*end, trace.info.span.end) : trace.info.span.end;
}

}  // namespace stepscope
