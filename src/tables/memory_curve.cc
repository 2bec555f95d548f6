#include "facts/memory/allocations.h"
#include "tables/engine/table_spec.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

void GatherMemoryCurve(const Facts& facts, Table& table) {
  const bool has_steps = !IsMemorySnapshot(facts.trace.info);
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    for (const MemoryRecord& record : allocator.records) {
      if (!facts.IsChosen(record.event)) continue;
      table.Add({{"device", allocator.device},
                 {"step", facts.StepNumber(has_steps ? facts.StepIndex(record.event) : kNoStep)},
                 {"start_ns", facts.trace.start[record.event]},
                 {"change_bytes", record.bytes},
                 {"allocated_bytes", record.allocated},
                 {"reserved_bytes", record.reserved < 0 ? Cell() : Cell(record.reserved)}});
    }
  }
}

}  // namespace

TableSpec MemoryCurveTable() {
  return {
      .name = "memory_curve",
      .row = "a change in an allocator's totals",
      .fields =
          {
              {"device", Unit::kText, "As in the memory table."},
              {"step", Unit::kId, "The step that the host is in."},
              {"start_ns", Unit::kInstant,
               "The totals hold from then until the device's next row."},
              {"change_bytes", Unit::kBytes, "Negative for a free."},
              {"allocated_bytes", Unit::kBytes, "In use by tensors."},
              {"reserved_bytes", Unit::kBytes, "Held by the caching allocator."},
          },
      .if_empty = kNoMemoryEvents,
      .gather = GatherMemoryCurve,
      .lists_events = true,
  };
}

}  // namespace stepscope
