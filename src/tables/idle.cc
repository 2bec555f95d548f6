#include "facts/device/idle.h"
#include "facts/host/places.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"

namespace stepscope {
namespace {

struct IdleSum {
  std::int64_t gaps = 0;
  Nanos total = 0;
  Nanos max = 0;
  Interval gap;
  Nanos in_gap = 0;
};

template <typename Visit>
void ForEachChosenBlame(const Facts& facts, Visit visit) {
  for (const Device& device : facts.trace.info.devices) {
    ForEachIdle(facts, device.id, IdleScope::kDevice, [&](const Idle& whole) {
      const auto chosen = facts.ChosenPart(whole.span, facts.StepAt(whole.span.start));
      if (!chosen) return;
      Idle idle = whole;
      idle.span = *chosen;
      BlameIdle(facts, idle, [&](const Place& place, Interval span) { visit(idle, place, span); });
    });
  }
}

void GatherIdle(const Facts& facts, Table& table) {
  std::map<std::pair<IdleCause, Place>, IdleSum> sums;
  ForEachChosenBlame(facts, [&](const Idle& idle, const Place& place, Interval span) {
    IdleSum& sum = sums[{idle.cause, place}];
    if (std::exchange(sum.gap, idle.gap) != idle.gap) {
      ++sum.gaps;
      sum.in_gap = 0;
    }
    sum.total += span.Length();
    sum.max = std::max(sum.max, sum.in_gap += span.Length());
  });
  for (const auto& [key, sum] : sums)
    table.Add({{"cause", NameOf(key.first)},
               {"op", TextOrNull(key.second.op)},
               {"line", TextOrNull(key.second.line)},
               {"gaps", sum.gaps},
               {"total_ns", sum.total},
               {"max_ns", sum.max}});
}

}  // namespace

// Of each gap, the row's longest stretch.
void SearchIdle(const Facts& facts, RowSearch& search) {
  std::optional<Interval> gap;
  ForEachChosenBlame(facts, [&](const Idle& idle, const Place& place, Interval span) {
    if (!search.Fits({{"cause", NameOf(idle.cause)}, {"op", place.op}, {"line", place.line}}))
      return;
    if (std::exchange(gap, idle.gap) != idle.gap) search.matches.push_back({span});
    Interval& longest = search.matches.back().span;
    if (span.Length() > longest.Length()) longest = span;
  });
}

TableSpec IdleTable() {
  return {
      .name = "idle",
      .row = "a cause of idle GPU time and the operator to blame",
      .rows = Rows::kMerged,
      .fields =
          {
              {"cause", Unit::kText,
               "The host had not launched the next work: data_loading, compile, allocation, "
               "host_collective, sync (it lost its lead in a blocking call) or host. "
               "It had: launch (just now), queued (earlier) or before_recording (so its launch is "
               "not in the trace). Or profiler (its own work held up "
               "the host), or unknown."},
              {"op", Unit::kText,
               "The outermost operator, else the innermost annotation, that the host was in. For "
               "sync, the one that blocked."},
              Field("line", Unit::kText,
                    "The Python function outside PyTorch with most of that time.")
                  .Needs(kStacks)
                  .Heaviest("total_ns")
                  .By("line"),
              {"gaps", Unit::kCount, "The gaps that it has a part in.", Merge::kSum},
              {"total_ns", Unit::kDuration,
               "Over all rows, this adds up to the gpu table's idle_ns.", Merge::kSum},
              Field("share", Unit::kShare, "Of all idle time.").ShareOf("total_ns"),
              {"max_ns", Unit::kDuration, "Its largest part in one gap.", Merge::kMax},
          },
      .order = {"total_ns"},
      .if_empty = kNoDeviceWork,
      .gather = GatherIdle,
  };
}

}  // namespace stepscope
