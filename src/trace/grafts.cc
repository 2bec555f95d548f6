#include "trace/grafts.h"

#include <algorithm>
#include <numeric>

namespace stepscope {
namespace {

// A graft's two numbers are its graph launch and its work.
constexpr std::size_t kWork = 1;

}  // namespace

EventId RecordedEvents(const Trace& trace) {
  return static_cast<EventId>(std::reduce(trace.info.counts.begin(), trace.info.counts.end()));
}

EventRange GraftsUnder(const Trace& trace, EventId graph_launch) {
  const auto first_from = [&](std::int64_t launch) {
    const std::span<const std::uint32_t> grafts =
        std::span(trace.first_number).subspan(RecordedEvents(trace));
    const auto found = std::ranges::lower_bound(
        grafts, launch, {}, [&](std::uint32_t at) { return trace.numbers[at]; });
    return static_cast<EventId>(trace.size() - (grafts.end() - found));
  };
  return {first_from(graph_launch), first_from(std::int64_t{graph_launch} + 1)};
}

EventId WorkOfGraft(const Trace& trace, EventId graft) {
  return static_cast<EventId>(trace.numbers[trace.first_number[graft] + kWork]);
}

EventId LaunchOf(const Trace& trace, EventId work) {
  for (const EventId graft : GraftsUnder(trace, trace.parent[work])) {
    if (WorkOfGraft(trace, graft) == work) return graft;
  }
  return trace.parent[work];
}

EventId AddGraft(Trace& trace, EventId graph_launch, EventId parent, FormId form, EventId work) {
  const EventId op = trace.FormOf(parent).OwnsWork() ? parent : trace.op[parent];
  trace.start.push_back(trace.start[graph_launch]);
  trace.duration.push_back(0);
  trace.form.push_back(form);
  trace.first_number.push_back(static_cast<std::uint32_t>(trace.numbers.size()));
  trace.numbers.push_back(graph_launch);
  trace.numbers.push_back(work);
  trace.parent.push_back(parent);
  trace.op.push_back(op);
  if (!trace.early_by.empty()) trace.early_by.push_back(0);
  if (work != kNoEvent) trace.op[work] = op;
  return trace.size() - 1;
}

void RemoveGrafts(Trace& trace) {
  const EventId recorded = RecordedEvents(trace);
  if (recorded == trace.size()) return;
  for (const EventId graft : AllGrafts(trace)) {
    if (const EventId work = WorkOfGraft(trace, graft); work != kNoEvent)
      trace.op[work] = trace.op[trace.parent[work]];
  }
  trace.numbers.ResizeUnfilled(trace.first_number[recorded]);
  trace.start.resize(recorded);
  trace.duration.ResizeUnfilled(recorded);
  trace.form.resize(recorded);
  trace.first_number.resize(recorded);
  trace.parent.resize(recorded);
  trace.op.resize(recorded);
  if (!trace.early_by.empty()) trace.early_by.resize(recorded);
}

}  // namespace stepscope
