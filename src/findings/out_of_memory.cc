#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "facts/memory/holdings.h"
#include "findings/engine/phrases.h"
#include "trace/args.h"
#include "trace/snapshot_marks.h"

namespace stepscope::findings::out_of_memory {
namespace {

// With less of the cache unused, a perfect allocator would fail a moment later.
constexpr double kLeastUnused = 0.05;
// A small request takes a new segment of up to this size, and a large one is rounded by less.
constexpr std::int64_t kSegmentSlack = 20 << 20;

constexpr Measure kAsked{"requested_bytes", Unit::kBytes};
constexpr Measure kDeviceFree{"device_free_bytes", Unit::kBytes};
constexpr Measure kAllocated{"allocated_bytes", Unit::kBytes};
constexpr Measure kUnused{"cached_bytes", Unit::kBytes};
constexpr Measure kLargestFree{"largest_cached_bytes", Unit::kBytes};
constexpr Measure kInPools{"private_pool_bytes", Unit::kBytes};
constexpr Measure kHeldFor{"use_bytes", Unit::kBytes};
constexpr Measure kHeldBy{"line_bytes", Unit::kBytes};
constexpr Measure kExpandable{"expandable_segments", Unit::kFlag};
constexpr Measure kFailures{"failures", Unit::kCount};
constexpr Measure kLater{"later_allocations", Unit::kCount};
constexpr Measure kCause{"cause", Unit::kFlag};

constexpr std::string_view kLimit = "limit";
constexpr std::string_view kOneRequest = "one request";
constexpr std::string_view kFragmentation = "fragmentation";
constexpr std::string_view kRealUse = "real use";
constexpr std::string_view kUntold = "unknown";

std::string_view CauseOf(const MemoryRecord& failure, std::int64_t asked, std::int64_t free) {
  if (free - kSegmentSlack >= asked) return kLimit;
  if (failure.reserved < 0) return kUntold;
  if (asked - free > failure.reserved) return kOneRequest;
  const std::int64_t unused = failure.reserved - failure.allocated;
  return unused >= asked - free && Share(unused, failure.reserved) >= kLeastUnused ? kFragmentation
                                                                                   : kRealUse;
}

Symptom Describe(const Facts& facts, const Allocator& allocator, const MemoryRecord& failure) {
  const Trace& trace = facts.trace;
  const Form& form = trace.FormOf(failure.event);
  const auto number = [&](std::string_view key) {
    return std::clamp<std::int64_t>(SharedInteger(trace, form, key).value_or(0), 0, 1LL << 60);
  };
  const std::int64_t asked = number(snapshot_arg::kRefusedBytes);
  const std::int64_t free = number(snapshot_arg::kDeviceFree);
  Symptom symptom = Symptom::At(facts, trace.Span(failure.event));
  Evidence& evidence = symptom.evidence;
  evidence.Add(kCause, 1, CauseOf(failure, asked, free));
  evidence.Add(kAsked, asked, allocator.device, PlaceOfAllocation(trace, form));
  evidence.Add(kDeviceFree, free);
  evidence.Add(kAllocated, failure.allocated);
  if (failure.reserved >= 0) {
    evidence.Add(kUnused, std::max<std::int64_t>(0, failure.reserved - failure.allocated));
    evidence.Add(kLargestFree, number(snapshot_arg::kLargestFree));
    evidence.Add(kInPools, number(snapshot_arg::kPrivateFree));
    evidence.Add(kExpandable, number(snapshot_arg::kIsExpandable));
  }
  const MemoryHoldings holdings(trace, allocator, &failure);
  for (const MemoryHolding& use : holdings.by_use) evidence.Add(kHeldFor, use.bytes, use.use);
  if (!holdings.by_place.empty())
    evidence.Add(kHeldBy, holdings.by_place[0].bytes, holdings.by_place[0].place);
  evidence.Add(kFailures, allocator.failures.size());
  evidence.Add(kLater, std::count_if(&failure, allocator.records.end(),
                                     [](const MemoryRecord& later) { return later.bytes > 0; }));
  return symptom;
}

// The last failure is the one that the job did not get over.
std::optional<Symptom> Observe(const Facts& facts) {
  const Allocator* failed = nullptr;
  const MemoryRecord* last = nullptr;
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    if (allocator.failures.empty()) continue;
    const MemoryRecord& failure = allocator.records[allocator.failures.back()];
    if (!facts.IsChosen(failure.event) ||
        (last != nullptr && facts.trace.start[failure.event] < facts.trace.start[last->event]))
      continue;
    failed = &allocator;
    last = &failure;
  }
  return last == nullptr ? std::nullopt : std::optional(Describe(facts, *failed, *last));
}

std::string_view CureForUse(std::string_view use) {
  if (use == memory_use::kActivations)
    return "Use a smaller batch with gradient accumulation, or activation checkpointing; if "
           "nothing is trained, torch.inference_mode().";
  if (use == memory_use::kOptimizerState)
    return "Shard the optimizer's state with FSDP or ZeroRedundancyOptimizer, or keep it in fewer "
           "bits.";
  if (use == memory_use::kParameters || use == memory_use::kGradients)
    return "Shard the model with FSDP, or keep it in a smaller type.";
  if (use == memory_use::kTemporaries)
    return "Use a smaller batch or a fused operator where the memory_owners table points.";
  return "Use a smaller batch or model. To see what holds the memory, call "
         "torch.cuda.memory._record_memory_history() before the model is built.";
}

Wording Blame(const Evidence& evidence) {
  const std::string cause = evidence.Top(kCause).subject;
  if (cause == kLimit)
    return {"The device had room, so a limit on the process is the likely cause.",
            "Raise or remove torch.cuda.set_per_process_memory_fraction."};
  if (cause == kOneRequest)
    return {"The request alone is more than the process could get.",
            "Check the shapes at that line, and work on it in chunks. If the GPU is larger than "
            "that, look for other processes on it with nvidia-smi."};
  if (cause == kFragmentation && evidence.Real(kInPools) * 2 > evidence.Real(kUnused))
    return {fmt::format("Fragmentation is to blame: {} of the cache is in private pools, which "
                        "other requests cannot use.",
                        FormatBytes(evidence.Integer(kInPools))),
            "Let CUDA graphs share one pool, with torch.cuda.graph(pool=...), or capture fewer."};
  if (cause == kFragmentation)
    return {fmt::format("Fragmentation is to blame: there was enough, but the largest cached "
                        "block was {}.",
                        FormatBytes(evidence.Integer(kLargestFree))),
            evidence.Integer(kExpandable) != 0
                ? "Segments are expandable already. Allocate long-lived tensors first, and keep "
                  "shapes the same from step to step."
                : "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."};
  const std::string cure(CureForUse(evidence.Top(kHeldFor).subject));
  if (cause == kUntold) return {"The file is cut, so it does not tell how much was cached.", cure};
  return {"Real use is to blame, not fragmentation.",
          fmt::format("{} If the GPU has much more than {}, look for other processes on it.", cure,
                      FormatBytes(std::llround(std::min(1e18, evidence.Real(kAllocated) +
                                                                  evidence.Real(kUnused) +
                                                                  evidence.Real(kDeviceFree)))))};
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const auto bytes = [&](const Measure& measure) { return FormatBytes(evidence.Integer(measure)); };
  const Evidence::Item asked = evidence.Top(kAsked);
  const Wording blame = Blame(evidence);
  std::vector<std::string> uses;
  for (const Evidence::Item& use : evidence.Of(kHeldFor))
    uses.push_back(fmt::format("{} {}", use.subject, FormatBytes(std::llround(use.value))));
  std::string message = fmt::format(
      "A request for {} on {} failed{}. The device had {} free{}. {} Tensors held {}{}{}.",
      bytes(kAsked), asked.subject, asked.detail.empty() ? "" : " in " + asked.detail,
      bytes(kDeviceFree), evidence.Has(kUnused) ? ", and PyTorch's cache " + bytes(kUnused) : "",
      blame.message, bytes(kAllocated), uses.empty() ? "" : ": ", Join(uses, ", "));
  if (evidence.Has(kHeldBy))
    message +=
        fmt::format(" Of that, {} came from {}.", bytes(kHeldBy), evidence.Top(kHeldBy).subject);
  if (evidence.Integer(kFailures) > 1)
    message +=
        fmt::format(" It is the last of {}.", Counted(evidence.Integer(kFailures), "failure"));
  if (evidence.Integer(kLater) > 0)
    message += fmt::format(" The error was caught: {} followed.",
                           Counted(evidence.Integer(kLater), "allocation"));
  return {message, blame.advice};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "out_of_memory",
      .title = "The GPU ran out of memory",
      .saving = "Null",
      .threshold = fmt::format(
          "A failed request in a [memory snapshot](formats.md#cuda-memory-snapshots). "
          "Fragmentation "
          "is blamed if the request would have fitted, and {} of the reserved memory was unused.",
          Percent(kLeastUnused)),
      .observe = Observe,
      .needs = {PartSpec::Of<SnapshotPeaks>()},
      .stops_job = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::out_of_memory
