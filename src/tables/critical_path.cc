#include "facts/graph/critical_path.h"

#include "facts/event_numbers.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

void GatherSegments(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  if (IsMemorySnapshot(trace.info)) return;  // It has no steps.
  const auto& id = facts.Shared<EventNumbers>();
  ForEachPathSegment(facts, [&](const Step& step, const PathSegment& segment) {
    const Track& track = trace.tracks[segment.track];
    table.Add({{"step", step.number},
               {"start_ns", segment.span.start},
               {"duration_ns", segment.span.Length()},
               {"part", segment.part},
               {"name", trace.NameIfAny(segment.event)},
               {"thread", track.on_device ? Cell() : TextOrNull(trace.strings[track.thread])},
               {"stream", track.on_device ? Cell(track.stream) : Cell()},
               {"id", id(segment.event)}});
  });
}

void GatherTotals(const Facts& facts, Table& table) {
  if (IsMemorySnapshot(facts.trace.info)) return;
  std::map<std::pair<std::string_view, std::optional<std::string_view>>,
           std::pair<std::int64_t, Nanos>>
      sums;
  ForEachPathSegment(facts, [&](const Step& /*step*/, const PathSegment& segment) {
    auto& [count, time] = sums[{segment.part, facts.trace.NameIfAny(segment.event)}];
    ++count;
    time += segment.span.Length();
  });
  for (const auto& [key, sum] : sums)
    table.Add({{"part", key.first},
               {"name", key.second},
               {"stretches", sum.first},
               {"total_ns", sum.second}});
}

}  // namespace

void SearchBottlenecks(const Facts& facts, RowSearch& search) {
  ForEachPathSegment(facts, [&](const Step& /*step*/, const PathSegment& segment) {
    if (search.Fits({{"part", segment.part}, {"name", facts.trace.NameIfAny(segment.event)}}))
      search.matches.push_back({segment.span, segment.event});
  });
}

TableSpec CriticalPathTable() {
  return {
      .name = "critical_path",
      .row = "a stretch of the chain of events that decides when a step ends",
      .fields =
          {
              {"step", Unit::kId, "A step's rows add up to its duration_ns exactly."},
              {"start_ns", Unit::kInstant, "Where the row before ends."},
              {"duration_ns", Unit::kDuration, "The time on the path."},
              {"part", Unit::kText, kPathPartsDescription},
              {"name", Unit::kName,
               "The device work that runs or is about to, or the outermost operator."},
              {"thread", Unit::kText, "On the host."},
              {"stream", Unit::kId, "On a device."},
              Field("id", Unit::kId, "That event's id in the events table.").Detail(),
          },
      .gather = GatherSegments,
      .lists_events = true,
  };
}

TableSpec BottlenecksTable() {
  return {
      .name = "bottlenecks",
      .row = "a part of the critical path, summed over steps",
      .rows = Rows::kMerged,
      .fields =
          {
              {"part", Unit::kText, "As in the critical_path table."},
              Field("name", Unit::kName,
                    "The kernel or operator with most of that time. Group by name to see each.")
                  .Heaviest("total_ns")
                  .By("name"),
              {"stretches", Unit::kCount, "Its rows in the critical_path table.", Merge::kSum},
              {"total_ns", Unit::kDuration, "Their time.", Merge::kSum},
              Field("share", Unit::kShare, "Of all steps' time.").ShareOf("total_ns"),
          },
      .order = {"total_ns"},
      .gather = GatherTotals,
  };
}

}  // namespace stepscope
