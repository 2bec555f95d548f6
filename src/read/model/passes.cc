#include "read/model/passes.h"

#include "base/sort.h"

namespace stepscope {

void Discard(Trace& trace, std::span<const EventId> events) {
  if (events.empty()) return;
  std::vector<FormId> discarded_twin(trace.forms.size());
  for (const EventId event : events) {
    if (trace.KindOf(event) == Kind::kDiscarded) continue;
    FormId& twin = discarded_twin[trace.form[event]];
    if (twin == 0) {
      twin = static_cast<FormId>(trace.forms.size());
      Form form = trace.FormOf(event);
      form.kind = Kind::kDiscarded;
      form.role = Role::kNone;
      trace.forms.push_back(form);
    }
    trace.form[event] = twin;
  }
  for (Track& track : trace.tracks) {
    track.work.EraseIf([&](EventId event) { return trace.KindOf(event) == Kind::kDiscarded; });
  }
}

void Report(Trace& trace, const char* kind, Severity severity, std::int64_t count,
            std::string message) {
  if (count > 0) trace.info.defects.push_back({kind, severity, count, std::move(message)});
}

BigVector<EventId> EventsOfKind(const Trace& trace, Kind kind) {
  BigVector<EventId> events;
  if (std::ranges::find(trace.forms, kind, &Form::kind) == trace.forms.end()) return events;
  for (EventId event = 0; event < trace.size(); ++event) {
    if (trace.KindOf(event) == kind) events.push_back(event);
  }
  return events;
}

void SortByStart(const Trace& trace, BigVector<EventId>& events) {
  SortRuns(events,
           [start = trace.start.data()](EventId a, EventId b) { return start[a] < start[b]; });
}

}  // namespace stepscope
