#include "facts/host/modules.h"
#include "facts/memory/usage.h"
#include "tables/row_search.h"
#include "trace/args.h"
#include "trace/snapshot_marks.h"

namespace stepscope {

// With "is_alive", only the blocks that are alive at the peak or the chosen instant.
void SearchMemoryOwners(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  const auto& modules = facts.Shared<Modules>();
  const std::vector<bool> fits = search.ByForm([&](const Form& form) {
    return form.kind == Kind::kMemory &&
           search.Fits({{"line", SharedText(trace, form, snapshot_arg::kLine)},
                        {"use", SharedText(trace, form, snapshot_arg::kUse)},
                        {"stack", SharedText(trace, form, snapshot_arg::kStack)}});
  });
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    if (!search.Fits({{"device", allocator.device}})) continue;
    const MemoryRecord* moment = facts.rows.memory_at ? allocator.At(trace, *facts.rows.memory_at)
                                                      : MemoryUsage(facts, allocator).peak;
    if (moment == nullptr) continue;
    for (const Allocation& block : PairAllocations(trace, allocator)) {
      if (block.origin() == nullptr) continue;
      const EventId event = block.origin()->event;
      const bool counts = search.Wants("is_alive")
                              ? block.IsAliveAfter(moment)
                              : block.allocation != nullptr && facts.IsChosen(event);
      if (counts && fits[trace.form[event]] && search.Fits({{"op", RequesterName(trace, event)}}) &&
          (!search.Wants("module") ||
           search.Fits({{"module", modules.Path(modules.OwnerOf(event).node)}})))
        search.Add(event);
    }
  }
}

// A block that is older than the recording is known only by its free.
void SearchAllocations(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  const auto time = [&](const MemoryRecord* record) {
    return record == nullptr ? Cell() : Cell(search.Instant(trace.start[record->event]));
  };
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    if (!search.Fits({{"device", allocator.device}})) continue;
    for (const Allocation& block : PairAllocations(trace, allocator)) {
      const MemoryRecord* record = block.allocation != nullptr ? block.allocation : block.free;
      if (record != nullptr && search.Fits({{"start_ns", time(block.allocation)},
                                            {"end_ns", time(block.free)},
                                            {"bytes", block.bytes()}}))
        search.Add(record->event);
    }
  }
}

// For the tables whose row is one change of an allocator's totals.
void SearchMemoryRecords(const Facts& facts, RowSearch& search) {
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    if (!search.Fits({{"device", allocator.device}})) continue;
    for (const MemoryRecord& record : allocator.records) {
      const Nanos time = search.Instant(facts.trace.start[record.event]);
      if (search.Fits({{"start_ns", time},
                       {"peak_at_ns", time},
                       {"change_bytes", record.bytes},
                       {"allocated_bytes", record.allocated},
                       {"peak_allocated_bytes", record.allocated}}))
        search.Add(record.event);
    }
  }
}

}  // namespace stepscope
