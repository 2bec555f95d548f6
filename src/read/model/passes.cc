#include "read/model/passes.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "read/graphs/link_graphs.h"

namespace stepscope {

void BuildModel(Trace& trace, int threads) {
  constexpr EventId kWorthThreads = 100'000;
  if (trace.size() < kWorthThreads) threads = 1;
  PairSpans(trace);
  JoinSampledPieces(trace);
  InParallel(threads, {[&] { FillTracks(trace); },
                       [&] {
                         trace.parent.resize(trace.size(), kNoEvent);
                         trace.op.resize(trace.size(), kNoEvent);
                       }});
  ParallelFor(threads, trace.tracks.size(),
              [&](std::size_t track) { NestTrack(trace, trace.tracks[track]); });
  InParallel(threads, {[&] { LinkLaunches(trace); }, [&] { LinkBackward(trace); }});
  CheckDeviceTimes(trace);
  ClassifyWork(trace);
  ReadMetadata(trace);
  InferRank(trace);
  CheckHealth(trace);
  LinkGraphs(trace);
  ReadCarriedLosses(trace);
  if (trace.info.span.end < trace.info.span.start)
    throw Error(
        "has no events with usable times. Check that the profiler's schedule reached its active "
        "steps.");
  std::ranges::stable_sort(trace.info.defects, {}, &Defect::severity);
}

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

void Report(Trace& trace, DefectName kind, std::int64_t count, std::string message) {
  if (count > 0) trace.info.defects.push_back(kind.With(count, std::move(message)));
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
