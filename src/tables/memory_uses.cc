#include "base/units.h"
#include "facts/memory/holdings.h"
#include "facts/memory/usage.h"
#include "tables/engine/table_spec.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

void GatherMemoryUses(const Facts& facts, Table& table) {
  if (!IsMemorySnapshot(facts.trace.info)) return;
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    const MemoryRecord* moment = facts.rows.memory_at
                                     ? allocator.At(facts.trace, *facts.rows.memory_at)
                                     : MemoryUsage(facts, allocator).peak;
    if (moment == nullptr) continue;
    for (const MemoryHolding& holding : MemoryHoldings(facts.trace, allocator, moment).by_use) {
      table.Add({{"device", allocator.device},
                 {"use", holding.use},
                 {"bytes", holding.bytes},
                 {"share", Share(holding.bytes, moment->allocated)},
                 {"blocks", holding.blocks},
                 {"initial_bytes", holding.earlier_bytes},
                 {"line", TextOrNull(holding.place)}});
    }
  }
}

}  // namespace

TableSpec MemoryUsesTable() {
  return {
      .name = "memory_uses",
      .row = "a part of a device's peak in a memory snapshot",
      .fields =
          {
              {"device", Unit::kText, "As in the memory table."},
              {"use", Unit::kText,
               "parameters, gradients, optimizer state, activations, temporaries, or unknown where "
               "the stacks do not tell."},
              {"bytes", Unit::kBytes, "Alive at the peak."},
              {"share", Unit::kShare, "Of the peak."},
              {"blocks", Unit::kCount, "How many."},
              Field("initial_bytes", Unit::kBytes, "The part that is older than the history.")
                  .Detail(),
              {"line", Unit::kPath,
               "The Python line, or else the operator, that allocated most of it."},
          },
      .if_empty =
          "This takes a memory snapshot. Call torch.cuda.memory._record_memory_history() as the "
          "job starts, and _dump_snapshot() later.",
      .gather = GatherMemoryUses,
  };
}

}  // namespace stepscope
