#include "facts/host/modules.h"
#include "facts/memory/usage.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

void GatherAllocations(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  const auto& modules = facts.Shared<Modules>();
  const auto time = [&](const MemoryRecord* record) {
    return record == nullptr ? Cell() : Cell(trace.start[record->event]);
  };
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    const MemoryRecord* peak = MemoryUsage(facts, allocator).peak;
    for (const Allocation& block : PairAllocations(trace, allocator)) {
      const bool is_seen = block.allocation != nullptr;
      const EventId event = (is_seen ? block.allocation : block.free)->event;
      if (!facts.IsChosen(event)) continue;
      const std::string module = is_seen ? modules.Path(modules.OwnerOf(event).node) : "";
      table.Add({{"device", allocator.device},
                 {"bytes", block.bytes()},
                 {"op", is_seen ? trace.NameIfAny(RequesterOf(trace, event)) : std::nullopt},
                 {"module", TextOrNull(module)},
                 {"start_ns", time(block.allocation)},
                 {"end_ns", time(block.free)},
                 {"lifetime_ns", is_seen && block.free != nullptr
                                     ? Cell(trace.start[block.free->event] - trace.start[event])
                                     : Cell()},
                 {"at_peak", block.IsAliveAfter(peak)}});
    }
  }
}

}  // namespace

TableSpec AllocationsTable() {
  return {
      .name = "allocations",
      .row = "a block of memory, largest first",
      .fields =
          {
              {"device", Unit::kText, "As in the memory table."},
              {"bytes", Unit::kBytes, "Its size."},
              {"op", Unit::kText,
               "The innermost operator that asked for it, looking past aten::empty and the like."},
              Field("module", Unit::kPath, "That operator's module.").Needs(kStacks),
              {"start_ns", Unit::kInstant, "Null if it was allocated before recording."},
              Field("end_ns", Unit::kInstant, "Null if it was never freed.").Detail(),
              {"lifetime_ns", Unit::kDuration, "Null if either is."},
              {"at_peak", Unit::kFlag, "Whether it is alive at the device's peak."},
          },
      .order = {"bytes"},
      .if_empty = kNoMemoryEvents,
      .gather = GatherAllocations,
      .lists_events = true,
  };
}

}  // namespace stepscope
