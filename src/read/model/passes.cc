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
  FillTracks(trace, threads);
  ParallelFor(threads, trace.tracks.size() + 1, [&](std::size_t task) {
    task == 0 ? MatchLaunches(trace) : NestTrack(trace, trace.tracks[task - 1]);
  });
  LinkLaunches(trace);
  CheckDeviceTimes(trace);
  ReadMetadata(trace);
  InferRank(trace);
  InParallel(threads, {[&] { LinkBackward(trace); },
                       [&] {
                         ClassifyWork(trace);
                         CheckHealth(trace);
                       }});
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

BigVector<EventId> EventsWhere(const Trace& trace,
                               const std::function<bool(const Form&)>& is_wanted) {
  std::vector<std::uint8_t> wanted;
  wanted.reserve(trace.forms.size());
  for (const Form& form : trace.forms) wanted.push_back(is_wanted(form) ? 1 : 0);
  BigVector<EventId> events;
  if (std::ranges::count(wanted, 1) == 0) return events;
  const auto is_next = [by_form = wanted.data()](FormId form) { return by_form[form] != 0; };
  const std::span<const FormId> forms = trace.form;
  for (auto at = forms.begin(); (at = std::find_if(at, forms.end(), is_next)) != forms.end(); ++at)
    events.push_back(static_cast<EventId>(at - forms.begin()));
  return events;
}

BigVector<EventId> EventsOfKind(const Trace& trace, Kind kind) {
  return EventsWhere(trace, [&](const Form& form) { return form.kind == kind; });
}

void SortByStart(const Trace& trace, BigVector<EventId>& events) {
  SortRuns(events,
           [start = trace.start.data()](EventId a, EventId b) { return start[a] < start[b]; });
}

}  // namespace stepscope
