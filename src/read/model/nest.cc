#include "base/sort.h"
#include "read/model/passes.h"

namespace stepscope {
namespace {

void SortParentsFirst(const Trace& trace, BigVector<EventId>& events) {
  SortRuns(events, [&trace, start = trace.start.data()](EventId a, EventId b) {
    if (start[a] != start[b]) [[likely]]
      return start[a] < start[b];
    if (trace.duration[a] != trace.duration[b]) return trace.duration[a] > trace.duration[b];
    return trace.KindOf(a) != Kind::kRuntimeCall && trace.KindOf(b) == Kind::kRuntimeCall;
  });
}

EventId OperatorAt(const Trace& trace, EventId call) {
  return trace.FormOf(call).OwnsWork() ? call : trace.op[call];
}

void Nest(Trace& trace, Track& track, std::span<const EventId> sorted) {
  constexpr std::size_t kUsualDepth = 256;
  struct Open {
    Nanos end;
    EventId event;
    EventId op;
  };
  BigVector<Open> stack;
  for (const EventId event : sorted) {
    if (trace.RoleOf(event) == Role::kHostCollective) continue;
    const Nanos start = trace.start[event];
    const Nanos end = trace.End(event);
    while (!stack.empty() && (start >= stack.back().end || end > stack.back().end))
      stack.pop_back();
    if (!stack.empty()) {
      trace.parent[event] = stack.back().event;
      trace.op[event] = stack.back().op;
    }
    if (stack.size() > kUsualDepth) [[unlikely]]
      track.shortcuts[event] = stack[ShortcutDepth(stack.size())].event;
    stack.push_back({end, event, OperatorAt(trace, event)});
  }
}

// Gives each instant, such as an allocation, the call that was running.
void PlaceInstants(Trace& trace, const Track& track) {
  const EventId* next = track.calls.begin();
  EventId call = kNoEvent;
  for (const EventId event : track.others) {
    const Nanos time = trace.start[event];
    while (next != track.calls.end() && trace.start[*next] <= time) call = *next++;
    while (call != kNoEvent && trace.End(call) <= time) call = trace.parent[call];
    if (call == kNoEvent || trace.KindOf(event) == Kind::kOther) continue;
    trace.parent[event] = call;
    trace.op[event] = OperatorAt(trace, call);
  }
}

}  // namespace

void NestTrack(Trace& trace, Track& track) {
  for (BigVector<EventId>* list : {&track.calls, &track.frames, &track.work, &track.others})
    SortParentsFirst(trace, *list);
  Nest(trace, track, track.calls);
  Nest(trace, track, track.frames);
  PlaceInstants(trace, track);
}

}  // namespace stepscope
