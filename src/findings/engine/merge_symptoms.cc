#include "findings/engine/merge_symptoms.h"

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "findings/engine/lateness.h"
#include "findings/registry.h"

namespace stepscope {
namespace {

struct Window {
  const RunFile* file;
  Nanos lost = 0;
};

struct Sufferer {
  Mean lost;
  Mean startup;
  Mean step;  // Its own, since processes that share a run need not keep the same pace.
  std::vector<Window> windows;  // Those that show the symptom, the worst first.
};

// A cure may save this many times what its symptom is seen to lose, as when a loader's pause also
// costs the host its lead.
constexpr Nanos kLeeway = 2;

bool Matters(const FindingKind& kind, Nanos lost, const Sufferer& worker) {
  return kind.least_share == 0 ||
         (lost >= kLeastLoss &&
          Share(lost, worker.step.Rounded() - worker.startup.Rounded()) >= kind.least_share);
}

Nanos ReplayCure(const FindingKind& kind, const Inquiry& inquiry, const RunFile& example) {
  if (SymptomOf(example, kind) == nullptr) return 0;
  Plan plan(inquiry.run);
  for (const RunFile& file : inquiry.run.files) {
    if (const Symptom* symptom = SymptomOf(file, kind);
        symptom != nullptr && !symptom->cured.empty())
      plan.files[inquiry.run.IndexOf(file)].weights = &symptom->cured;
  }
  return std::max<Nanos>(0, inquiry.Saving(plan, example.worker));
}

// How much of the GPU's idle time the cure of `kind` wins back.
Nanos IdleClaimedBy(const FindingKind& kind, const Inquiry& inquiry, const RunFile& example) {
  if (!kind.saves_computation) return ReplayCure(kind, inquiry, example);
  const std::optional<Finding> finding = MergeSymptoms(kind, inquiry);
  if (!finding) return 0;
  Mean seen;
  for (const JobStep& job_step : inquiry.job_steps) {
    for (const StepRef ref : job_step.steps) {
      if (ref.file->worker == example.worker) seen.Add(LostTo(ref, kind));
    }
  }
  // The step shrinks by the saving, and its kernels by this.
  const Nanos in_kernels = seen.Rounded() - finding->evidence.Integer(kIdleWithin);
  return std::max<Nanos>(0, finding->lost.value_or(0) - std::max<Nanos>(0, in_kernels));
}

// What is left of a saving if every other cure's is taken to be part of it.
Nanos SavingBeyondOthers(const FindingKind& kind, const Inquiry& inquiry, const RunFile& example,
                         Nanos saving) {
  // Pauses in a trace without steps may be set-up, and a late rank's are counted already.
  if (example.digest->collectives.all.empty() ||
      example.digest->steps[0].source == StepSource::kWholeTrace ||
      inquiry.Shared<Lateness>().cause != Lateness::Cause::kNone ||
      std::ranges::any_of(inquiry.job_steps, [](const JobStep& step) { return step.startup > 0; }))
    return 0;
  for (const FindingKind& other : FindingKinds()) {
    if (other.observe != nullptr && &other != &kind && saving > 0)
      saving -= IdleClaimedBy(other, inquiry, example);
  }
  return saving;
}

Nanos Price(const FindingKind& kind, const Inquiry& inquiry, const Sufferer& worst) {
  const RunFile& example = *worst.windows[0].file;
  const Nanos seen = worst.lost.Rounded();
  if (SymptomOf(example, kind)->cured.empty()) return seen;
  const Nanos saving = ReplayCure(kind, inquiry, example);
  if (!kind.comes_after.empty()) {
    Nanos left = seen;
    for (const FindingKind& first : FindingKinds()) {
      if (std::ranges::count(kind.comes_after, first.name) > 0)
        left -= IdleClaimedBy(first, inquiry, example);
    }
    // A late host can hide behind the collectives that it delays, where only the replay sees it.
    const Nanos hidden = left < saving ? SavingBeyondOthers(kind, inquiry, example, saving) : 0;
    return std::clamp<Nanos>(std::max(left, hidden), 0, saving);
  }
  if (kind.saves_at_most_its_loss) return std::min(saving, seen);
  // The cure would also end a late rank's extra time, which is counted already.
  return inquiry.Shared<Lateness>().cause == Lateness::Cause::kNone ? saving
                                                                    : std::min(saving, seen);
}

// The worst first.
std::vector<Sufferer> FindSufferers(const FindingKind& kind, const Inquiry& inquiry) {
  // The time that a straggler loses is counted already, as the others' waiting.
  const auto& lateness = inquiry.Shared<Lateness>();
  std::vector<Sufferer> workers(inquiry.run.workers);
  std::map<const RunFile*, Nanos> lost_in_file;
  for (const JobStep& job_step : inquiry.job_steps) {
    for (const StepRef ref : job_step.steps) {
      if (!ref.file->IsChosen(inquiry.query)) continue;
      const Nanos counted = kind.least_share > 0 ? lateness.CountedIn(ref) : 0;
      const Nanos lost = job_step.is_slow ? 0 : std::max<Nanos>(0, LostTo(ref, kind) - counted);
      if (!job_step.is_slow) workers[ref.file->worker].lost.Add(lost);
      workers[ref.file->worker].step.Add(ref.step->span.Length());
      workers[ref.file->worker].startup.Add(StartupIn(ref));
      if (SymptomOf(*ref.file, kind) != nullptr) lost_in_file[ref.file] += lost;
    }
  }
  for (const auto& [file, lost] : lost_in_file)
    workers[file->worker].windows.push_back({file, lost});

  std::erase_if(workers, [&](const Sufferer& worker) {
    return worker.windows.empty() || !Matters(kind, worker.lost.Rounded() * kLeeway, worker);
  });
  for (Sufferer& worker : workers)
    std::ranges::stable_sort(worker.windows, std::greater(), &Window::lost);
  std::ranges::stable_sort(workers, std::greater(),
                           [](const Sufferer& worker) { return worker.lost.Rounded(); });
  return workers;
}

StepRef StepAround(const RunFile& file, const Query& query, Interval where) {
  const std::vector<StepRef> steps = ChosenSteps(file, query);
  const auto step =
      std::ranges::find_if(steps, [&](StepRef ref) { return ref.step->span.end > where.start; });
  return step == steps.end() ? steps.back() : *step;
}

}  // namespace

std::optional<Finding> MergeSymptoms(const FindingKind& kind, const Inquiry& inquiry) {
  const std::vector<Sufferer> sufferers = FindSufferers(kind, inquiry);
  if (sufferers.empty()) return std::nullopt;

  const RunFile& worst = *sufferers[0].windows[0].file;
  const Symptom& symptom = *SymptomOf(worst, kind);
  Finding finding{.step = StepAround(worst, inquiry.query, symptom.where),
                  .where = symptom.where,
                  .ranks = sufferers.size(),
                  .step_time = sufferers[0].step.Rounded() - sufferers[0].startup.Rounded(),
                  .evidence = symptom.evidence};
  if (!symptom.lost.empty()) finding.lost = Price(kind, inquiry, sufferers[0]);
  if (!Matters(kind, finding.lost.value_or(0), sufferers[0])) return std::nullopt;
  for (const Sufferer& sufferer : sufferers) {
    for (const Window& window : sufferer.windows) {
      if (window.file != &worst) finding.evidence.Merge(SymptomOf(*window.file, kind)->evidence);
    }
  }
  return finding;
}

}  // namespace stepscope
