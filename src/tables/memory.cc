#include "facts/memory/usage.h"
#include "tables/engine/table_spec.h"
#include "trace/args.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

void GatherMemory(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    const MemoryUsage usage(facts, allocator);
    if (usage.peak == nullptr) continue;
    const MemoryRecord& first = allocator.records.front();
    table.Add(
        {{"device", allocator.device},
         {"peak_allocated_bytes", usage.peak->allocated},
         {"peak_reserved_bytes", usage.peak_reserved},
         {"capacity_bytes", allocator.capacity},
         {"peak_at_ns", trace.start[usage.peak->event]},
         {"peak_op", RequesterName(trace, usage.peak->event)},
         {"initial_bytes", allocator.has_totals ? Cell(first.allocated - first.bytes) : Cell()},
         {"growth_bytes", usage.GrowthPerStep()},
         {"allocations", usage.allocations},
         {"peak_line", SharedText(trace, trace.FormOf(usage.peak->event), snapshot_arg::kLine)}});
  }
}

}  // namespace

TableSpec MemoryTable() {
  return {
      .name = "memory",
      .row = "an allocator device in a file",
      .fields =
          {
              {"device", Unit::kText, "cpu, or gpu and the allocator's number for it."},
              {"peak_allocated_bytes", Unit::kBytes,
               "The most in use by tensors. Where initial_bytes is null, it leaves out what was "
               "alive before recording."},
              {"peak_reserved_bytes", Unit::kBytes, "The most held by the caching allocator."},
              {"capacity_bytes", Unit::kBytes, "The device's memory."},
              Field("peak_at_ns", Unit::kInstant, "When the peak is first reached.").Detail(),
              {"peak_op", Unit::kText, "The operator that reaches it."},
              Field(
                  "initial_bytes", Unit::kBytes,
                  "In use when recording began. PyTorch counts CPU memory only while it profiles.")
                  .Detail(),
              {"growth_bytes", Unit::kBytes,
               "The median change from the end of one whole step to the end of the next."},
              {"allocations", Unit::kCount, "How many."},
              Field("peak_line", Unit::kPath,
                    "In a snapshot, the Python line that reaches the peak.")
                  .Detail(),
          },
      .if_empty = kNoMemoryEvents,
      .gather = GatherMemory,
  };
}

}  // namespace stepscope
