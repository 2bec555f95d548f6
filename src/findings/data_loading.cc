#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "base/units.h"
#include "facts/host/frame_time.h"
#include "facts/host/threads.h"
#include "findings/engine/phrases.h"
#include "read/dialect/names.h"
#include "read/dialect/python_frames.h"
#include "symptoms/batch_making.h"
#include "symptoms/idle_losses.h"

namespace stepscope::findings::data_loading {
namespace {

constexpr double kLeastShare = 0.05;
constexpr double kLeastShareOfHandingOver = 0.10;
constexpr Nanos kLongestHandOver = 10 * kMillisecond;
// A single stall is more likely the start of an epoch.
constexpr int kFewestSlowSteps = 2;

constexpr Measure kSlowestFetch{"slowest_fetch_ns", Unit::kDuration, Combine::kMax};
constexpr Measure kStartingWorkers{"starting_workers_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kInSampler{"in_sampler_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kHasWorkers{"has_loader_workers", Unit::kFlag};
constexpr Measure kHasDevice{"has_device_work", Unit::kFlag};
// Its subject is the function, and its detail the dataset's function that leads there.
constexpr Measure kFunctionShare{"share_of_batch", Unit::kShare};
constexpr Measure kFunctionSamples{"function_samples", Unit::kCount};
constexpr Measure kWorkers{"loader_workers", Unit::kCount};
constexpr Measure kWorkersBusy{"workers_busy", Unit::kShare};
constexpr Measure kWorkersNeeded{"workers_needed", Unit::kCount};

// Workers that are busy for less of the time are not what holds the batches up.
constexpr double kFullyBusy = 0.75;
// Of the wait. Stopping the old workers and the wait for the first batch come on top of it.
constexpr double kLeastShareOfStarts = 0.15;

void AddSlowFunction(const BatchMaking& making, Evidence& evidence) {
  if (making.by_function.empty()) return;
  const auto& [functions, spent] = *std::ranges::max_element(
      making.by_function, {}, [](const auto& entry) { return entry.second.time; });
  if (making.busy.samples > 0 && spent.samples < kFewestSamplesToName) return;
  evidence.Add(kFunctionShare, Share(spent.time, making.busy.time), WithoutAddress(functions.first),
               functions.second);
  if (spent.samples > 0) evidence.Add(kFunctionSamples, spent.samples);
}

// Enough workers make a step's batches in the time that the step takes without waiting for them.
void AddWorkers(const BatchMaking& making, bool has_workers, Nanos lost, Evidence& evidence) {
  if (has_workers && making.workers == 0) return;
  const double busy = Share(making.busy.time, making.steps * making.workers);
  if (has_workers) {
    evidence.Add(kWorkers, making.workers);
    evidence.Add(kWorkersBusy, busy);
  }
  if (making.busy.time == 0 || making.steps <= lost) return;
  const double needed = std::ceil(Share(making.busy.time, making.steps - lost));
  // If batches differ, workers that are too few on average still rest between the slow ones.
  if (has_workers && busy < kFullyBusy && needed <= static_cast<double>(making.workers)) return;
  evidence.Add(kWorkersNeeded, std::max(needed, static_cast<double>(making.workers + 1)));
}

// Waiting that the workers' own work does not explain.
bool HasIdleWorkers(const Evidence& evidence) {
  return evidence.Has(kWorkersBusy) && evidence.Real(kWorkersBusy) < kFullyBusy &&
         !evidence.Has(kWorkersNeeded);
}

// Taking over a batch that is ready costs a few milliseconds too, whatever the loader's settings.
bool OnlyHandsOver(const Evidence& evidence) {
  return HasIdleWorkers(evidence) && evidence.Integer(kSlowestFetch) < kLongestHandOver &&
         !evidence.Has(kStartingWorkers) && !evidence.Has(kInSampler);
}

LostTime LostIn(const Facts& facts, const IntervalSet& time) {
  LostTime lost(facts);
  for (const Interval span : time.intervals()) lost.Add(span);
  return lost;
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& threads = facts.Shared<HostThreads>();
  const IntervalSet loading = threads.TimeIn(Role::kDataLoading);
  const LostTime on_host = LostIn(facts, loading);
  const LostTime& lost = trace.work.empty() ? on_host : facts.Shared<IdleLosses>().data_loading;
  // A rank whose loader is hidden by a later rank's needs the cure too. Workers may only just keep
  // up.
  const bool shows_workers = std::ranges::any_of(trace.tracks, &Track::is_loader_worker);
  if ((!on_host.Matters() && !shows_workers) || threads.WithRole(Role::kDataLoading).empty())
    return std::nullopt;

  const EventId slowest =
      std::ranges::max(threads.WithRole(Role::kDataLoading), {}, [&](EventId fetch) {
        return facts.IsSteady(facts.StepIndex(fetch)) ? trace.duration[fetch] : 0;
      });
  Symptom symptom = lost.ToSymptom();
  symptom.evidence.Add(kSlowestFetch, trace.duration[slowest]);
  const bool has_workers = !trace.FormOf(slowest).Has(Trait::kLoadsInProcess);
  symptom.evidence.Add(kHasWorkers, has_workers);
  symptom.evidence.Add(kHasDevice, !trace.work.empty());
  const auto add_if_much = [&](const Measure& measure, const IntervalSet& time, double least) {
    if (const Nanos part = LostIn(facts, time).total(); Share(part, on_host.total()) >= least)
      symptom.evidence.Add(measure, part);
  };
  add_if_much(kStartingWorkers, threads.starting_workers(), kLeastShareOfStarts);
  add_if_much(kInSampler, TimeInFrames(trace, threads.stepping(), ChoosesSamples), 0.5);
  const BatchMaking making(facts, has_workers);
  AddSlowFunction(making, symptom.evidence);
  AddWorkers(making, has_workers, lost.total(), symptom.evidence);
  if (OnlyHandsOver(symptom.evidence) && on_host.ShareOfSteps() < kLeastShareOfHandingOver)
    return std::nullopt;
  Change cure(facts);
  cure.ScaleHost(loading, 0);
  symptom.Cure(facts, cure);
  return symptom;
}

// No step can be shorter than the workers take to make its batches.
double LeftByWorkers(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  return HasIdleWorkers(evidence) ? 1 : std::max(0.0, 1 - evidence.Real(kWorkersBusy));
}

bool SuffersFromRestarts(const Evidence& evidence) {
  return evidence.Has(kStartingWorkers) && evidence.Real(kWorkersBusy) < kFullyBusy;
}

std::string DescribeMaking(const Evidence& evidence) {
  if (evidence.Has(kInSampler))
    return fmt::format(" Its sampler, which no worker can take over, takes {} per step.",
                       FormatDuration(evidence.Integer(kInSampler)));
  if (SuffersFromRestarts(evidence))
    return fmt::format(
        " Its workers are started again for each epoch, which alone takes {} per step.",
        FormatDuration(evidence.Integer(kStartingWorkers)));
  std::string text;
  if (evidence.Has(kWorkers)) {
    const std::int64_t workers = evidence.Integer(kWorkers);
    text = fmt::format(" Its {} {} busy {}{} of the time{}.", Counted(workers, "worker"),
                       workers == 1 ? "is" : "are", HasIdleWorkers(evidence) ? "only " : "",
                       FormatShare(evidence.Real(kWorkersBusy)),
                       HasIdleWorkers(evidence) ? "" : ", which is too few to keep up");
  }
  if (!evidence.Has(kFunctionShare)) return text;
  const Evidence::Item slow = evidence.Top(kFunctionShare);
  return text + fmt::format(" Of making a batch, {} is in {}{}.{}", FormatShare(slow.value),
                            slow.subject, slow.detail.empty() ? "" : ", under " + slow.detail,
                            IfFewSamples(evidence.Integer(kFunctionSamples)));
}

std::string Advice(const Evidence& evidence) {
  constexpr std::int64_t kMostWorthNaming = 64;
  constexpr std::string_view kCheaper =
      "decode and augment ahead of time or on the GPU, or read from faster storage.";
  if (evidence.Has(kInSampler))
    return "If each step calls iter() on the DataLoader, keep one iterator. Otherwise have the "
           "sampler draw a whole epoch's indices at once.";
  if (SuffersFromRestarts(evidence))
    return "Make the DataLoader once, with persistent_workers=True. If each step calls iter() on "
           "it, keep one iterator.";
  const std::int64_t needed = evidence.Integer(kWorkersNeeded);
  const std::string what = evidence.Real(kFunctionShare) >= 1.0 / 3
                               ? evidence.Top(kFunctionShare).subject
                               : "each sample";
  if (needed > kMostWorthNaming)
    return fmt::format("It would take over {} workers to keep up, so make {} cheaper: {}",
                       kMostWorthNaming, what, kCheaper);
  if (evidence.Integer(kHasWorkers) == 0)
    return fmt::format(
        "Give the DataLoader num_workers{}, with persistent_workers=True{}, so that batches are "
        "prepared ahead.{}",
        needed > 0 ? fmt::format("={}", needed) : " > 0",
        evidence.Integer(kHasDevice) != 0 ? " and pin_memory=True" : "",
        needed > 0 ? fmt::format(" Without the cores for that, make {} cheaper.", what) : "");
  if (needed > 0)
    return fmt::format(
        "Raise num_workers to {} if there are cores for them{}. Otherwise make {} cheaper: {}",
        needed,
        evidence.Real(kWorkersBusy) < kFullyBusy
            ? ", and prefetch_factor too, since some batches are much slower"
            : "",
        what, kCheaper);
  if (HasIdleWorkers(evidence))
    return "More workers would not help. If the waits are at the start of each epoch, set "
           "persistent_workers=True or lengthen the epochs. If some batches are much slower, raise "
           "prefetch_factor. If they are large, return fewer and smaller tensors.";
  return fmt::format(
      "Raise num_workers or prefetch_factor if cores are free. Otherwise make each sample cheaper: "
      "{}",
      kCheaper);
}

Wording Word(const Finding& finding) {
  const bool has_workers = finding.evidence.Integer(kHasWorkers) != 0;
  const bool has_device = finding.evidence.Integer(kHasDevice) != 0;
  return {fmt::format("{} waits for the data loader for {}. Fetching a batch takes up to {}{}.{}",
                      has_device                 ? "The GPU"
                      : finding.job.OnlyInfers() ? "The job"
                                                 : "Training",
                      Cost(finding), FormatDuration(finding.evidence.Integer(kSlowestFetch)),
                      has_workers ? "" : ", and the main process does it itself",
                      DescribeMaking(finding.evidence)),
          Advice(finding.evidence)};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "data_loading",
      .title = "Waiting for data",
      .saving = "Fetching a batch takes no time, nor starting workers",
      .threshold = fmt::format("{}; {} if the workers are mostly idle and no fetch takes {}",
                               Percent(kLeastShare), Percent(kLeastShareOfHandingOver),
                               FormatDuration(kLongestHandOver)),
      .observe = Observe,
      .least_share = kLeastShare,
      .claims_slow_steps_from = kFewestSlowSteps,
      .leaves_to_others = LeftByWorkers,
      .word = Word,
  };
}

}  // namespace stepscope::findings::data_loading
