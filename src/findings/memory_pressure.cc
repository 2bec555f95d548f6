#include <fmt/format.h>

#include <cstdint>
#include <optional>

#include "base/units.h"
#include "facts/host/threads.h"
#include "findings/engine/phrases.h"
#include "symptoms/full_device.h"
#include "symptoms/idle_losses.h"

namespace stepscope::findings::memory_pressure {
namespace {

constexpr Measure kUsed{"used_bytes", Unit::kBytes};
constexpr Measure kCapacity{"capacity_bytes", Unit::kBytes};

std::optional<Symptom> Observe(const Facts& facts) {
  const std::optional<FullDevice> device = FindFullDevice(facts);
  if (!device) return std::nullopt;
  const LostTime& stalls = facts.Shared<IdleLosses>().allocation;
  Symptom symptom = stalls.Matters() ? stalls.ToSymptom() : Symptom::At(facts, device->peak);
  if (stalls.Matters()) {
    Change cure(facts);
    cure.ScaleHost(facts.Shared<HostThreads>().TimeIn(Role::kDeviceAllocation), 0);
    symptom.Cure(facts, cure);
  }
  symptom.evidence.Add(kUsed, device->used, device->is_reserved ? "reserved" : "allocated");
  symptom.evidence.Add(kCapacity, device->capacity);
  return symptom;
}

Wording Word(const Finding& finding) {
  const std::int64_t used = finding.evidence.Integer(kUsed);
  const std::int64_t capacity = finding.evidence.Integer(kCapacity);
  return {fmt::format(
              "{}. Up to {} of its {} are {} ({}).",
              finding.lost
                  ? "The GPU is so full that it waits for memory to be freed and allocated for " +
                        Cost(finding)
                  : "The GPU is close to running out of memory",
              FormatBytes(used), FormatBytes(capacity), finding.evidence.Top(kUsed).subject,
              FormatShare(Share(used, capacity))),
          fmt::format("See what is alive at the peak in the memory_owners table. Use {}, and "
                      "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True against fragmentation.",
                      finding.job.serves         ? "a smaller KV cache or batch"
                      : finding.job.OnlyInfers() ? "a smaller batch or type"
                                                 : "a smaller batch or activation checkpointing")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "memory_pressure",
      .title = "Memory is nearly full",
      .saving = "`cudaMalloc` and `cudaFree` take no time. Null if they cost none.",
      .threshold = fmt::format("Over {} of the device allocated, or reserved if it also stalls",
                               Percent(FullDevice::kLeastShare)),
      .observe = Observe,
      .claims_slow_steps_from = 1,
      .word = Word,
  };
}

}  // namespace stepscope::findings::memory_pressure
