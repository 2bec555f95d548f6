#include "facts/device/idle.h"
#include "facts/host/places.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"

namespace stepscope {
namespace {

struct SyncsSum {
  std::int64_t calls = 0;
  Nanos blocked = 0;
  Nanos max = 0;
  Nanos idle = 0;
};

void GatherSyncs(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  std::vector<Nanos> idle_after(trace.syncs.size());
  for (const Device& device : trace.info.devices) {
    ForEachIdle(facts, device.id, IdleScope::kDevice, [&](const Idle& idle) {
      if (idle.sync != nullptr) idle_after[idle.sync - trace.syncs.data()] += idle.span.Length();
    });
  }
  std::map<std::pair<std::string_view, Place>, SyncsSum> sums;
  for (std::size_t i = 0; i < trace.syncs.size(); ++i) {
    const EventId call = trace.syncs[i].call;
    if (!facts.IsChosen(call)) continue;
    SyncsSum& sum = sums[{trace.Name(call), facts.Shared<Places>().Of(call)}];
    sum = {sum.calls + 1, sum.blocked + trace.duration[call],
           std::max(sum.max, trace.duration[call]), sum.idle + idle_after[i]};
  }
  for (const auto& [key, sum] : sums)
    table.Add({{"name", key.first},
               {"op", key.second.op == key.first ? Cell() : Cell(key.second.op)},
               {"line", TextOrNull(key.second.line)},
               {"calls", sum.calls},
               {"blocked_ns", sum.blocked},
               {"max_ns", sum.max},
               {"idle_ns", sum.idle}});
}

}  // namespace

void SearchSyncs(const Facts& facts, RowSearch& search) {
  for (const Sync& sync : facts.trace.syncs) {
    if (!facts.IsChosen(sync.call)) continue;
    const std::string_view name = facts.trace.Name(sync.call);
    const Place place = facts.Shared<Places>().Of(sync.call);
    if (search.Fits(
            {{"name", name}, {"op", place.op == name ? Cell() : place.op}, {"line", place.line}}))
      search.Add(sync.call);
  }
}

TableSpec SyncsTable() {
  return {
      .name = "syncs",
      .row = "a place where the host blocks on the GPU",
      .rows = Rows::kMerged,
      .fields =
          {
              {"name", Unit::kText, "The runtime call: a synchronize or a blocking copy."},
              {"op", Unit::kText, "The outermost operator around it."},
              Field("line", Unit::kText, "The Python function outside PyTorch.").Needs(kStacks),
              {"calls", Unit::kCount, "How often.", Merge::kSum},
              {"blocked_ns", Unit::kDuration,
               "The host's time in the call. Harmless while the GPU is busy.", Merge::kSum},
              {"max_ns", Unit::kDuration, "The longest call.", Merge::kMax},
              {"idle_ns", Unit::kDuration,
               "Its cost: GPU time left idle because the host had lost its lead.", Merge::kSum},
          },
      .order = {"idle_ns", "blocked_ns"},
      .if_empty = "The host never blocks on a device in these traces.",
      .gather = GatherSyncs,
  };
}

}  // namespace stepscope
