#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"
#include "facts/host/startup.h"
#include "facts/host/threads.h"
#include "findings/engine/phrases.h"
#include "read/dialect/names.h"
#include "symptoms/full_device.h"
#include "symptoms/idle_losses.h"

namespace stepscope::findings::blocking_sync {
namespace {

constexpr double kLeastShare = 0.05;

constexpr Measure kSyncs{"blocking_calls", Unit::kNumber, Combine::kPerStep};
constexpr Measure kAfterSync{"idle_after_sync_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kInAllocation{"idle_in_allocation_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kBlamed{"idle_because_of_ns", Unit::kDuration, Combine::kPerStep};

std::optional<Symptom> Observe(const Facts& facts) {
  const auto& idle = facts.Shared<IdleLosses>();
  LostTime lost = idle.sync;
  const bool blames_allocation = idle.allocation.Matters() && !FindFullDevice(facts);
  if (blames_allocation) lost.Add(idle.allocation);
  if (!lost.Matters()) return std::nullopt;

  Symptom symptom = lost.ToSymptom();
  Change cure(facts);
  cure.RemoveSyncs([&](EventId awaited) { return !IsLargePageableCopy(facts.trace, awaited); });
  if (blames_allocation)
    cure.ScaleHost(facts.Shared<HostThreads>()
                       .TimeIn(Role::kDeviceAllocation)
                       .Minus(facts.Shared<Startup>().time),
                   0);
  symptom.Cure(facts, cure);
  Evidence& evidence = symptom.evidence;
  evidence.Add(kSyncs, std::ranges::count_if(facts.trace.syncs, [&](Sync sync) {
                 return facts.IsSteady(facts.StepIndex(sync.call));
               }));
  evidence.Add(kAfterSync, idle.sync.total());
  evidence.Add(kInAllocation, lost.total() - idle.sync.total());
  (idle.sync.total() * 2 < lost.total() ? idle.allocation : lost).AddPlaces(evidence, kBlamed);
  return symptom;
}

std::string AdviceFor(WhyBlocked why) {
  switch (why) {
    case WhyBlocked::kAllocates:
      return "Remove calls to torch.cuda.empty_cache(). If there are none, the allocator is short "
             "of "
             "memory: look with `record --memory` or profile_memory=True.";
    case WhyBlocked::kSynchronizes:
      return "Remove the explicit synchronize() from the loop. To time work, use CUDA events and "
             "read them later.";
    case WhyBlocked::kCopies:
      return "Copy with non_blocking=True from pinned memory, create constants on the device once, "
             "and read results back less often.";
    default:
      return "Keep values on the GPU: avoid .item(), .cpu(), printing and branching on tensors, "
             "and "
             "operators such as nonzero whose output size depends on the data. Log every N steps.";
  }
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  if (evidence.Real(kInAllocation) > evidence.Real(kAfterSync)) {
    return {fmt::format("The GPU waits for the driver to allocate or free memory for {}. The calls "
                        "come from {}.",
                        Cost(finding), NamePlaces(evidence, kBlamed)),
            AdviceFor(WhyBlocked::kAllocates)};
  }
  return {fmt::format("Blocking calls leave the GPU without work for {}. The host makes {} {}. The "
                      "costliest: {}.",
                      Cost(finding),
                      Counted(std::max<std::int64_t>(1, evidence.Integer(kSyncs)), "such call"),
                      PerStep(finding), NamePlaces(evidence, kBlamed)),
          finding.job.serves
              ? "The host waits for each step's results before it prepares the next. Turn on the "
                "server's asynchronous or overlapped scheduling, and keep values on the GPU in the "
                "model's code."
              : AdviceFor(WhyItBlocks(WorstPlace(evidence, kBlamed)))};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "blocking_sync",
      .title = "The host blocks on the GPU",
      .saving = "The host never waits for the GPU, nor for `cudaMalloc` or `cudaFree`",
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .word = Word,
  };
}

}  // namespace stepscope::findings::blocking_sync
