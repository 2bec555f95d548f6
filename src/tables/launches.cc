#include <unordered_map>

#include "facts/device/queues.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

void GatherLaunches(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  BigVector<std::int32_t> ahead(trace.size(), 0);
  for (const Track& track : trace.tracks) {
    for (const QueueChange& change : QueueOf(trace, track)) {
      if (change.is_launch) ahead[change.event] = change.depth - 1;
    }
  }
  for (const Work work : trace.work) {
    const EventId event = work.event;
    const EventId launch = trace.parent[event];
    if (launch == kNoEvent || !facts.IsChosen(event)) continue;
    table.Add({{"step", facts.StepNumber(facts.StepIndex(event))},
               {"name", trace.Name(event)},
               {"op", trace.NameIfAny(trace.op[event])},
               {"call", trace.Name(launch)},
               {"device", trace.TrackOf(event).device},
               {"stream", trace.TrackOf(event).stream},
               {"start_ns", trace.start[event]},
               {"launch_ns", trace.duration[launch]},
               {"delay_ns", std::max<Nanos>(0, trace.start[event] - trace.End(launch))},
               {"duration_ns", trace.duration[event]},
               {"queue_depth", ahead[event]}});
  }
}

}  // namespace

TableSpec LaunchesTable() {
  return {
      .name = "launches",
      .row = "a kernel, copy or memset and its launch",
      .fields =
          {
              {"step", Unit::kId, "The step that launched it."},
              {"name", Unit::kName, "The device work."},
              {"op", Unit::kText, "The innermost operator around the launch."},
              Field("call", Unit::kText,
                    "The runtime or driver call. A graph launch has many rows.")
                  .Detail(),
              Field("device", Unit::kId, "As its events number it.").Detail(),
              Field("stream", Unit::kId, "Likewise.").Detail(),
              Field("start_ns", Unit::kInstant, "On the device.").Detail(),
              {"launch_ns", Unit::kDuration, "The call's time on the host."},
              {"delay_ns", Unit::kDuration,
               "From the call's return to the start on the device. Long delays mean that the host "
               "is ahead, which is good."},
              {"duration_ns", Unit::kDuration, "On the device."},
              {"queue_depth", Unit::kCount, "The work waiting on its stream when it was launched."},
          },
      .if_empty = kNoDeviceWork,
      .gather = GatherLaunches,
      .lists_events = true,
  };
}

}  // namespace stepscope
