#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/units.h"
#include "facts/host/threads.h"
#include "findings/engine/phrases.h"
#include "symptoms/idle_losses.h"

namespace stepscope::findings::data_loading {
namespace {

constexpr double kLeastShare = 0.05;
// A single stall is more likely the start of an epoch.
constexpr int kFewestSlowSteps = 2;

constexpr Measure kSlowestFetch{"slowest_fetch_ns", Unit::kDuration, Combine::kMax};
constexpr Measure kHasWorkers{"has_loader_workers", Unit::kFlag};
constexpr Measure kHasDevice{"has_device_work", Unit::kFlag};

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& threads = facts.Shared<HostThreads>();
  LostTime on_host(facts);
  const IntervalSet loading = threads.TimeIn(Role::kDataLoading);
  for (const Interval span : loading.intervals()) on_host.Add(span);
  const LostTime& lost = trace.work.empty() ? on_host : facts.Shared<IdleLosses>().data_loading;
  // A rank whose loader is hidden by a later rank's needs the cure too.
  if (!on_host.Matters()) return std::nullopt;

  const EventId slowest =
      std::ranges::max(threads.WithRole(Role::kDataLoading), {}, [&](EventId fetch) {
        return facts.IsSteady(facts.StepIndex(fetch)) ? trace.duration[fetch] : 0;
      });
  Symptom symptom = lost.ToSymptom();
  Change cure(facts);
  cure.ScaleHost(loading, 0);
  symptom.Cure(facts, cure);
  symptom.evidence.Add(kSlowestFetch, trace.duration[slowest]);
  symptom.evidence.Add(kHasWorkers, !trace.FormOf(slowest).Has(Trait::kLoadsInProcess));
  symptom.evidence.Add(kHasDevice, !trace.work.empty());
  return symptom;
}

Wording Word(const Finding& finding) {
  const bool has_workers = finding.evidence.Integer(kHasWorkers) != 0;
  const bool has_device = finding.evidence.Integer(kHasDevice) != 0;
  return {fmt::format("{} waits for the data loader for {}. Fetching a batch takes up to {}{}.",
                      has_device                 ? "The GPU"
                      : finding.job.OnlyInfers() ? "The job"
                                                 : "Training",
                      Cost(finding), FormatDuration(finding.evidence.Integer(kSlowestFetch)),
                      has_workers ? "" : ", and the main process does it itself"),
          has_workers
              ? "Raise num_workers or prefetch_factor if cores are free. Otherwise make "
                "each sample cheaper: decode and augment ahead of time or on the GPU, or "
                "read from faster storage."
              : fmt::format("Give the DataLoader num_workers > 0, with "
                            "persistent_workers=True{}, so that batches are prepared ahead.",
                            has_device ? " and pin_memory=True" : "")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "data_loading",
      .title = "Waiting for data",
      .saving = "Fetching a batch takes no time",
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .claims_slow_steps_from = kFewestSlowSteps,
      .word = Word,
  };
}

}  // namespace stepscope::findings::data_loading
