#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/units.h"
#include "facts/memory/usage.h"
#include "findings/engine/phrases.h"
#include "trace/args.h"
#include "trace/snapshot_marks.h"

namespace stepscope::findings::fragmentation {
namespace {

constexpr std::int64_t kLeastWaste = 512 << 20;
constexpr double kLeastShare = 0.25;

constexpr Measure kWasted{"wasted_bytes", Unit::kBytes};
constexpr Measure kReserved{"reserved_bytes", Unit::kBytes};
constexpr Measure kAllocated{"allocated_bytes", Unit::kBytes};
constexpr Measure kGrew{"cache_grew", Unit::kFlag};
constexpr Measure kExpandable{"expandable_segments", Unit::kFlag};

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  std::optional<Symptom> worst;
  if (!IsMemorySnapshot(trace.info)) return worst;
  std::int64_t most = kLeastWaste - 1;
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    const MemoryUsage usage(facts, allocator);
    // After a failure, out_of_memory has the word.
    if (usage.peak == nullptr || !usage.peak_reserved || !allocator.failures.empty()) continue;
    const Form& at_dump = trace.FormOf(allocator.records.back().event);
    const auto number = [&](std::string_view key) {
      return std::max<std::int64_t>(0, SharedInteger(trace, at_dump, key).value_or(0));
    };
    // A graph's pool looks unused while its replays use it.
    std::int64_t wasted = *usage.peak_reserved -
                          std::clamp<std::int64_t>(usage.peak->allocated, 0, *usage.peak_reserved);
    wasted -= std::min(wasted, number(snapshot_arg::kPrivateFree));
    // A cache that is older than the history may be left from a higher peak.
    const bool grew = *usage.peak_reserved > allocator.records.front().reserved;
    if (!grew) wasted = std::min(wasted, number(snapshot_arg::kPinnedFree));
    if (wasted <= most || Share(wasted, *usage.peak_reserved) < kLeastShare) continue;
    most = wasted;
    worst = Symptom::At(facts, trace.Span(usage.peak->event));
    worst->evidence.Add(kWasted, wasted, allocator.device);
    worst->evidence.Add(kReserved, *usage.peak_reserved);
    worst->evidence.Add(kAllocated, usage.peak->allocated);
    worst->evidence.Add(kGrew, grew);
    worst->evidence.Add(kExpandable, number(snapshot_arg::kIsExpandable));
  }
  return worst;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const auto bytes = [&](const Measure& measure) { return FormatBytes(evidence.Integer(measure)); };
  return {fmt::format("PyTorch reserves {} on {}, but the snapshot shows at most {} in use. {} {}",
                      bytes(kReserved), evidence.Top(kWasted).subject, bytes(kAllocated),
                      bytes(kWasted),
                      evidence.Integer(kGrew) != 0
                          ? "lay unused while the cache grew, in blocks that did not fit."
                          : "lie free between tensors, where empty_cache() cannot return them."),
          evidence.Integer(kExpandable) != 0
              ? "Segments are expandable already. Each stream has a cache of its own, so allocate "
                "on fewer streams, and keep shapes the same from step to step."
              : "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad inputs to a few "
                "sizes."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "fragmentation",
      .title = "Reserved memory cannot be used",
      .saving = "Null",
      .threshold = fmt::format(
          "In a [memory snapshot](formats.md#cuda-memory-snapshots), {} and {} of the reserved "
          "memory are unused even at the peak. Unless the cache grew in the history, only free "
          "blocks between tensors count.",
          FormatBytes(kLeastWaste), Percent(kLeastShare)),
      .observe = Observe,
      .word = Word,
  };
}

}  // namespace stepscope::findings::fragmentation
