#include "facts/host/modules.h"
#include "facts/memory/holdings.h"
#include "facts/memory/usage.h"
#include "read/dialect/inputs.h"
#include "tables/engine/table_spec.h"
#include "trace/args.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

struct MemoryOwnersSum {
  EventId example = kNoEvent;
  std::int64_t alive = 0;
  std::int64_t kept = 0;
  double allocated = 0;
  std::int64_t allocations = 0;
};

void AddAllocator(const Facts& facts, const Allocator& allocator, Table& table) {
  const Trace& trace = facts.trace;
  const auto& modules = facts.Shared<Modules>();
  const MemoryRecord* moment = facts.rows.memory_at ? allocator.At(trace, *facts.rows.memory_at)
                                                    : MemoryUsage(facts, allocator).peak;
  if (moment == nullptr) return;
  // In a snapshot, a form stands for a stack.
  const bool is_snapshot = IsMemorySnapshot(trace.info);
  std::map<std::pair<std::optional<std::string_view>, std::uint32_t>, MemoryOwnersSum> sums;
  std::int64_t unexplained = moment->allocated;
  for (const Allocation& block : PairAllocations(trace, allocator)) {
    if (block.origin() == nullptr) continue;
    const EventId event = block.origin()->event;
    const bool is_counted = block.allocation != nullptr && facts.IsChosen(event);
    if (block.earlier != nullptr && PlaceOfAllocation(trace, trace.FormOf(event)).empty()) continue;
    const bool is_alive = block.IsAliveAfter(moment);
    if (!is_alive && !is_counted) continue;
    MemoryOwnersSum& sum = sums[{RequesterName(trace, event),
                                 is_snapshot ? trace.form[event] : modules.OwnerOf(event).node}];
    sum.example = event;
    sum.alive += is_alive ? block.bytes() : 0;
    unexplained -= is_alive ? block.bytes() : 0;
    if (!is_counted) continue;
    sum.kept += block.free == nullptr ? block.bytes() : 0;
    sum.allocated += static_cast<double>(block.bytes());
    ++sum.allocations;
  }
  for (const auto& [key, sum] : sums) {
    const std::string module = is_snapshot ? "" : modules.Path(key.second);
    const auto text = [&, example = sum.example](std::string_view name) {
      return SharedText(trace, trace.FormOf(example), name);
    };
    table.Add({{"device", allocator.device},
               {"op", key.first},
               {"module", TextOrNull(module)},
               {"at_peak_bytes", sum.alive},
               {"kept_bytes", sum.kept},
               {"allocated_bytes", WholeBytes(sum.allocated)},
               {"allocations", sum.allocations},
               {"line", text(snapshot_arg::kLine)},
               {"use", text(snapshot_arg::kUse)},
               {"stack", text(snapshot_arg::kStack)}});
  }
  if (unexplained > 0 && allocator.has_totals)
    table.Add({{"device", allocator.device},
               {"op", "(before recording)"},
               {"at_peak_bytes", unexplained},
               {"kept_bytes", 0},
               {"allocated_bytes", 0},
               {"allocations", 0}});
}

void GatherMemoryOwners(const Facts& facts, Table& table) {
  for (const Allocator& allocator : facts.Shared<Allocators>().all)
    AddAllocator(facts, allocator, table);
}

// Names what holds the row's memory at the peak, and only failing that what allocates the most.
Field Holder(Field field) {
  field.per = "allocated_bytes";
  return field.Heaviest("at_peak_bytes").By(field.name);
}

}  // namespace

TableSpec MemoryOwnersTable() {
  return {
      .name = "memory_owners",
      .row = "an operator's allocations on a device",
      .rows = Rows::kMerged,
      .fields =
          {
              {"device", Unit::kText, "As in the memory table."},
              {"op", Unit::kText,
               "As in the allocations table. \"(before recording)\" is the rest of the peak, such "
               "as weights."},
              Holder({"module", Unit::kPath,
                      "The module with most of the bytes at the peak or, if the row has none then, "
                      "in all. Group by module to see each."}),
              {"at_peak_bytes", Unit::kBytes,
               "Alive at the peak. Files' peaks are added up, so choose or group by rank.",
               Merge::kSum},
              {"kept_bytes", Unit::kBytes, "Allocated and never freed.", Merge::kSum},
              {"allocated_bytes", Unit::kBytes, "Allocated in all.", Merge::kSum},
              {"allocations", Unit::kCount, "How many.", Merge::kSum},
              {"line", Unit::kPath,
               "As in the allocations table. In a snapshot, each has its own rows."},
              {"use", Unit::kText, "Likewise."},
              Holder(
                  {"stack", Unit::kPath,
                   "The stack with most of the bytes, as for module. Group by stack to see each."})
                  .Detail(),
          },
      .order = {"at_peak_bytes", "allocated_bytes"},
      .if_empty = kNoMemoryEvents,
      .gather = GatherMemoryOwners,
  };
}

}  // namespace stepscope
