#include <fmt/format.h>

#include "base/sort.h"
#include "base/units.h"
#include "read/model/passes.h"
#include "trace/args.h"

namespace stepscope {
namespace {

struct Keyed {
  std::int64_t id;
  EventId event;
};

// Sets the parent of each device event to the runtime call with the same id. Where calls share an
// id, that is the last to start before the event.
void JoinByKey(Trace& trace, BigVector<Keyed>& calls, BigVector<Keyed>& events) {
  const auto less = [&](Keyed a, Keyed b) {
    return a.id != b.id ? a.id < b.id : trace.start[a.event] < trace.start[b.event];
  };
  SortRuns(calls, less);
  SortRuns(events, less);
  const Keyed* call = calls.begin();
  for (const Keyed event : events) {
    while (call != calls.end() && call->id < event.id) ++call;
    if (call == calls.end() || call->id != event.id) continue;
    while (call + 1 != calls.end() && !less(event, call[1])) ++call;
    trace.parent[event.event] = call->event;
  }
}

// Returns how many events were linked without a correlation id.
std::int64_t LinkByCorrelation(Trace& trace) {
  const IntegerArg correlation(trace, arg::kCorrelation);
  const IntegerArg external_id(trace, arg::kExternalId);
  struct Side {
    BigVector<Keyed> by_correlation;
    // Old ROCm has no correlation ids; there a launch and its work share an External id.
    BigVector<Keyed> by_external_id;
  } calls, events;

  for (EventId event = 0; event < trace.size(); ++event) {
    const Kind kind = trace.KindOf(event);
    if (kind != Kind::kRuntimeCall && !IsDeviceWork(kind) && kind != Kind::kDeviceSync) continue;
    Side& side = kind == Kind::kRuntimeCall ? calls : events;
    if (const std::optional<std::int64_t> id = correlation(event)) {
      if (*id != 0) side.by_correlation.push_back({*id, event});
    } else if (const std::int64_t other = external_id(event).value_or(0); other != 0) {
      side.by_external_id.push_back({other, event});
    }
  }
  JoinByKey(trace, calls.by_correlation, events.by_correlation);
  JoinByKey(trace, calls.by_external_id, events.by_external_id);
  return std::ranges::count_if(events.by_external_id,
                               [&](Keyed event) { return trace.parent[event.event] != kNoEvent; });
}

void FindLostLaunches(Trace& trace) {
  // A runtime call and the driver call inside it are one launch.
  const auto outer_call = [&](EventId call) {
    const EventId parent = trace.parent[call];
    return parent != kNoEvent && trace.KindOf(parent) == Kind::kRuntimeCall ? parent : call;
  };
  std::vector<bool> has_work(trace.size());
  for (const Track& track : trace.tracks) {
    for (const EventId event : track.work) {
      if (trace.parent[event] != kNoEvent) has_work[outer_call(trace.parent[event])] = true;
    }
  }
  const IntegerArg work_dropped(trace, arg::kWorkDropped);
  const auto launches = [](const Form& form) {
    return form.role == Role::kKernelLaunch || form.role == Role::kGraphLaunch;
  };
  BigVector<EventId> suspects = EventsWhere(trace, [&](const Form& form) {
    return launches(form) || form.role == Role::kCaptureBegin || form.role == Role::kCaptureEnd;
  });
  suspects.EraseIf([&](EventId call) {
    return launches(trace.FormOf(call)) &&
           (has_work[call] || outer_call(call) != call || work_dropped(call).has_value());
  });
  // Launches during the capture of a graph run nothing.
  SortByStart(trace, suspects);
  bool capturing = false;
  for (const EventId event : suspects) {
    const Role role = trace.RoleOf(event);
    if (role == Role::kCaptureBegin || role == Role::kCaptureEnd) {
      capturing = role == Role::kCaptureBegin;
    } else if (!capturing) {
      trace.lost_launches.push_back(event);
    }
  }
}

}  // namespace

void MatchLaunches(Trace& trace) {
  const std::int64_t inferred = LinkByCorrelation(trace);
  Report(trace, "no_correlation_ids", inferred,
         fmt::format(
             "Linked {} to their launches by External id, because they have no correlation id, "
             "as with ROCm before 6.2.",
             Counted(inferred, "device event")));
}

void LinkLaunches(Trace& trace) {
  for (const Track& track : trace.tracks) {
    if (!track.on_device) continue;
    for (const BigVector<EventId>* list : {&track.work, &track.others}) {
      for (const EventId event : *list) {
        if (trace.parent[event] != kNoEvent) trace.op[event] = trace.op[trace.parent[event]];
      }
    }
  }
  FindLostLaunches(trace);
}

}  // namespace stepscope
