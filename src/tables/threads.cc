#include <algorithm>
#include <vector>

#include "base/interval_set.h"
#include "facts/host/thread_times.h"
#include "read/dialect/frame_names.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

IntervalSet ChosenTimeOfThreads(const Facts& facts) {
  IntervalSet chosen;
  const auto add = [&](Interval span, int step) {
    if (span.Length() <= 0) return;
    if (const auto part = facts.ChosenPart(span, step)) chosen.Add(*part);
  };
  Nanos cursor = facts.trace.info.span.start;
  for (int index = 0; const Step& step : facts.steps) {
    add({cursor, step.span.start}, kNoStep);
    add(step.span, index++);
    cursor = step.span.end;
  }
  add({cursor, facts.trace.info.span.end}, kNoStep);
  return chosen;
}

void GatherThreads(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  const auto& times = facts.Shared<ThreadTimes>();
  const IntervalSet chosen = ChosenTimeOfThreads(facts);
  if (chosen.empty()) return;
  const auto cell = [&](const GrowingTime& time) {
    return time.IsKnown() ? Cell(time.Within(chosen)) : Cell();
  };
  const bool has_collections =
      std::ranges::find(trace.forms, Role::kGarbageCollection, &Form::role) != trace.forms.end();
  for (TrackId id = 0; id < trace.tracks.size(); ++id) {
    const Track& track = trace.tracks[id];
    const ThreadTimes::OfThread& own = times.threads[id];
    if (track.calls.empty() && track.frames.empty() && !own.running.IsKnown()) continue;
    Nanos collecting = 0;
    for (const EventId event : track.others) {
      if (trace.RoleOf(event) == Role::kGarbageCollection)
        collecting += chosen.LengthWithin(trace.Span(event));
    }
    table.Add({{"thread", trace.strings[track.thread]},
               {"name", TextOrNull(BareThreadName(trace.strings[track.label]))},
               {"calls", std::ranges::count_if(track.calls,
                                               [&](EventId call) { return facts.IsChosen(call); })},
               {"running_ns", cell(own.running)},
               {"queued_ns", cell(own.queued)},
               {"gil_held_ns", cell(own.gil_held)},
               {"gil_wait_ns", cell(own.gil_wait)},
               {"gc_ns", has_collections && !track.is_loader_worker ? Cell(collecting) : Cell()}});
  }
}

}  // namespace

TableSpec ThreadsTable() {
  return {
      .name = "threads",
      .row = "a host thread in a file",
      .fields =
          {
              {"thread", Unit::kText, "Its id, as the file spells it."},
              {"name", Unit::kText, "Python's name for it, or else the system's."},
              {"calls", Unit::kCount, "Operators, annotations and runtime calls."},
              {"running_ns", Unit::kDuration,
               "On a core. Only `stepscope record` has this and the next three. It reads them a "
               "few times a second, so they are rough for single steps."},
              {"queued_ns", Unit::kDuration, "Ready to run, and waiting for a core."},
              {"gil_held_ns", Unit::kDuration,
               "Holding the GIL, by samples. Null for a thread without Python."},
              {"gil_wait_ns", Unit::kDuration, "Waiting for the GIL, likewise."},
              {"gc_ns", Unit::kDuration,
               "In Python's garbage collector. Null if the trace shows no collection."},
          },
      .order = {"rank", "window", "running_ns"},
      .if_empty =
          "No host activity was recorded. Add ProfilerActivity.CPU to the profiler's "
          "activities.",
      .gather = GatherThreads,
  };
}

}  // namespace stepscope
