#include "facts/memory/allocations.h"

#include <unordered_map>

#include "trace/args.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

// ROCm numbers a device differently in its kernels and its memory events.
std::optional<std::int64_t> CapacityOf(const TraceInfo& info, std::int64_t id) {
  const Device* device = info.devices.size() == 1 ? info.devices.data() : info.FindDevice(id);
  return device == nullptr ? std::nullopt : device->memory_bytes;
}

}  // namespace

const MemoryRecord* Allocator::At(const Trace& trace, Nanos instant) const {
  const MemoryRecord* after = std::ranges::partition_point(
      records, [&](const MemoryRecord& record) { return trace.start[record.event] <= instant; });
  return after == records.begin() ? nullptr : after - 1;
}

Allocators::Allocators(const Trace& trace) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 46;  // Keeps sums from overflowing.
  constexpr std::int64_t kCpu = -2;
  const IntegerArg bytes(trace, arg::kAllocationBytes);
  const IntegerArg allocated(trace, arg::kAllocatedTotal);
  const IntegerArg reserved(trace, arg::kReservedTotal);
  const IntegerArg type(trace, arg::kDeviceType);
  const IntegerArg id(trace, arg::kDeviceId);
  const IntegerArg is_earlier(trace, snapshot_arg::kIsEarlier);
  const IntegerArg ends_step(trace, snapshot_arg::kEndsStep);
  const IntegerArg refused(trace, snapshot_arg::kRefusedBytes);
  std::map<std::int64_t, Allocator> by_device;
  for (const EventId event : trace.memory_events) {
    const std::int64_t size = bytes(event).value_or(0);
    if (size < -kLargest || size > kLargest) continue;
    const bool on_cpu = type(event).value_or(0) == 0;
    Allocator& allocator = by_device[on_cpu ? kCpu : id(event).value_or(0)];
    if (is_earlier(event)) {
      allocator.earlier.push_back({event, size});
      continue;
    }
    if (ends_step(event)) allocator.step_ends.push_back(allocator.records.size());
    if (refused(event)) allocator.failures.push_back(allocator.records.size());
    const std::optional<std::int64_t> total = allocated(event);
    const std::int64_t before = allocator.records.empty() ? 0 : allocator.records.back().allocated;
    allocator.has_totals = allocator.has_totals && total;
    allocator.records.push_back({event, size,
                                 std::clamp(total.value_or(before + size), -kLargest, kLargest),
                                 on_cpu ? -1 : reserved(event).value_or(-1)});
  }
  for (auto& [device, allocator] : by_device) {
    allocator.device = device == kCpu ? "cpu" : "gpu" + std::to_string(device);
    if (device != kCpu) allocator.capacity = CapacityOf(trace.info, device);
    all.push_back(std::move(allocator));
  }
}

std::vector<Allocation> PairAllocations(const Trace& trace, const Allocator& allocator) {
  const IntegerArg address(trace, arg::kAddress);
  std::vector<Allocation> allocations;
  std::unordered_map<std::int64_t, std::vector<std::size_t>> alive;
  for (const MemoryRecord& block : allocator.earlier) {
    alive[address(block.event).value_or(block.bytes)].push_back(allocations.size());
    allocations.push_back({.earlier = &block});
  }
  for (const MemoryRecord& record : allocator.records) {
    if (record.bytes == 0) continue;
    std::vector<std::size_t>& candidates =
        alive[address(record.event).value_or(std::abs(record.bytes))];
    if (record.bytes > 0) {
      candidates.push_back(allocations.size());
      allocations.push_back({&record, nullptr});
    } else if (candidates.empty()) {
      allocations.push_back({nullptr, &record});
    } else {
      allocations[candidates.back()].free = &record;
      candidates.pop_back();
    }
  }
  return allocations;
}

EventId RequesterOf(const Trace& trace, EventId memory_event) {
  EventId op = trace.op[memory_event];
  constexpr int kMostWrappers = 16;
  for (int level = 0; level < kMostWrappers && op != kNoEvent && trace.op[op] != kNoEvent &&
                      trace.FormOf(op).Has(Trait::kOnlyAllocates);
       ++level)
    op = trace.op[op];
  return op;
}

std::optional<std::string_view> RequesterName(const Trace& trace, EventId memory_event) {
  const EventId op = RequesterOf(trace, memory_event);
  return op != kNoEvent ? trace.Name(op)
                        : SharedText(trace, trace.FormOf(memory_event), snapshot_arg::kOperator);
}

}  // namespace stepscope
