#include "facts/host/modules.h"
#include "facts/memory/usage.h"
#include "tables/engine/table_spec.h"
#include "trace/args.h"
#include "trace/snapshot_marks.h"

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
      const EventId event = (block.origin() != nullptr ? block.origin() : block.free)->event;
      if (!facts.IsChosen(event)) continue;
      const std::string module = is_seen ? modules.Path(modules.OwnerOf(event).node) : "";
      const auto text = [&](std::string_view key) {
        return SharedText(trace, trace.FormOf(event), key);
      };
      table.Add({{"device", allocator.device},
                 {"bytes", block.bytes()},
                 {"op", block.origin() != nullptr ? RequesterName(trace, event) : std::nullopt},
                 {"module", TextOrNull(module)},
                 {"start_ns", time(block.allocation)},
                 {"end_ns", time(block.free)},
                 {"lifetime_ns", is_seen && block.free != nullptr
                                     ? Cell(trace.start[block.free->event] - trace.start[event])
                                     : Cell()},
                 {"at_peak", block.IsAliveAfter(peak)},
                 {"use", text(snapshot_arg::kUse)},
                 {"line", text(snapshot_arg::kLine)},
                 {"stack", text(snapshot_arg::kStack)}});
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
              {"use", Unit::kText, "In a snapshot, as in the memory_uses table."},
              {"line", Unit::kPath, "In a snapshot, the innermost Python line outside PyTorch."},
              Field("stack", Unit::kPath, "In a snapshot, Python's frames, outermost first.")
                  .Detail(),
          },
      .order = {"bytes"},
      .if_empty = kNoMemoryEvents,
      .gather = GatherAllocations,
      .lists_events = true,
  };
}

}  // namespace stepscope
