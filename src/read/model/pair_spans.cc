#include <fmt/format.h>

#include <map>

#include "base/units.h"
#include "read/limits.h"
#include "read/model/passes.h"

namespace stepscope {

void PairSpans(Trace& trace) {
  const auto is_edge = [](const Form& form) { return form.phase == 'B' || form.phase == 'E'; };
  if (std::ranges::none_of(trace.forms, is_edge)) return;

  BigVector<EventId> edges;
  Nanos last_time = trace.start[0];
  for (EventId event = 0; event < trace.size(); ++event) {
    if (is_edge(trace.FormOf(event))) edges.push_back(event);
    last_time = std::clamp(trace.End(event), last_time, kMaxTime);
  }
  SortByStart(trace, edges);

  // An end event has no category, so it is matched by the ids as written and not by track.
  std::map<std::pair<StringId, StringId>, std::vector<EventId>> open;
  std::int64_t unpaired = 0;
  for (const EventId edge : edges) {
    std::vector<EventId>& stack = open[{trace.TrackOf(edge).process, trace.TrackOf(edge).thread}];
    if (trace.FormOf(edge).phase == 'B') {
      trace.duration.Set(edge, last_time - trace.start[edge]);
      stack.push_back(edge);
      ++unpaired;
    } else if (stack.empty()) {
      ++unpaired;
    } else {
      trace.duration.Set(stack.back(), trace.start[edge] - trace.start[stack.back()]);
      stack.pop_back();
      --unpaired;
    }
  }
  Report(
      trace, "unpaired_spans", unpaired,
      fmt::format("Found {} with only a begin or only an end. Those never ended are taken to last "
                  "until the end of the trace; those never begun are left out.",
                  Counted(unpaired, "span")));
}

}  // namespace stepscope
