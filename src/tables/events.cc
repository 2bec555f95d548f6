#include "base/sort.h"
#include "facts/event_numbers.h"
#include "tables/engine/table_spec.h"
#include "trace/args.h"

namespace stepscope {
namespace {

void GatherEvents(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  BigVector<EventId> events;
  for (const Track& track : trace.tracks) {
    for (const auto* list : {&track.frames, &track.calls, &track.work, &track.others})
      events.Append(*list);
  }
  events.EraseIf([&](EventId event) { return !facts.IsChosen(event); });
  SortRuns(events, [&](EventId a, EventId b) { return trace.start[a] < trace.start[b]; });

  const auto& id = facts.Shared<EventNumbers>();
  for (const EventId event : events) {
    const Form& form = trace.FormOf(event);
    const Track& track = trace.tracks[form.track];
    const bool is_span = form.phase == 'X' || form.phase == 'B';
    table.Add({{"kind", NameOf(form.kind)},
               {"name", trace.strings[form.name]},
               {"start_ns", trace.start[event]},
               {"duration_ns", is_span ? Cell(trace.duration[event]) : Cell()},
               {"op", trace.NameIfAny(trace.op[event])},
               {"step", facts.StepNumber(facts.StepIndex(event))},
               {"category", TextOrNull(trace.strings[form.category])},
               {"thread", track.on_device ? Cell() : TextOrNull(trace.strings[track.thread])},
               {"device", track.on_device ? Cell(track.device) : Cell()},
               {"stream", track.on_device ? Cell(track.stream) : Cell()},
               {"id", id(event)},
               {"parent_id", id(trace.parent[event])},
               {"forward_id", id(trace.ForwardOf(event))},
               {"args", facts.rows.omits_args ? "" : ArgsAsJson(trace, event)}});
  }
}

}  // namespace

TableSpec EventsTable() {
  return {
      .name = "events",
      .row = "an event, by start",
      .fields =
          {
              {"kind", Unit::kText,
               "operator, annotation, python_call, runtime_call, kernel, memcpy, memset, "
               "device_annotation, device_sync, counter_range, memory, instant, counter, flow or "
               "other."},
              {"name", Unit::kName, "As recorded, after any repair."},
              {"start_ns", Unit::kInstant, "From the run's first event."},
              {"duration_ns", Unit::kDuration, "Null for an event that is a point in time."},
              {"op", Unit::kText, "The innermost operator around the event, or around its launch."},
              {"step", Unit::kId, "The step in which it starts or was launched."},
              Field("category", Unit::kText, "As the file spells it.").Detail(),
              Field("thread", Unit::kText, "For host events.").Detail(),
              Field("device", Unit::kId, "For device events.").Detail(),
              Field("stream", Unit::kId, "For device events.").Detail(),
              Field("id", Unit::kId, "Unique in the file.").Detail(),
              Field("parent_id", Unit::kId,
                    "A device event's launch, a Python call's caller, or the call around any other "
                    "event.")
                  .Detail(),
              Field("forward_id", Unit::kId,
                    "For a backward operator, the forward one whose gradient it computes.")
                  .Detail(),
              Field("args", Unit::kText, "All its arguments, as a JSON object.").Detail(),
          },
      .order = {"start_ns"},
      .gather = GatherEvents,
      .lists_events = true,
  };
}

}  // namespace stepscope
