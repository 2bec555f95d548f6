#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "base/units.h"
#include "findings/engine/host_phrases.h"
#include "findings/engine/inquiry.h"
#include "findings/engine/merge_symptoms.h"
#include "findings/engine/phrases.h"
#include "symptoms/host/core_waits.h"

namespace stepscope::findings::cpu_contention {
namespace {

constexpr std::string_view kName = "cpu_contention";
constexpr double kLeastShare = CoreWaits::kLeastShare;
constexpr double kLeastShareOfOthers = CoreWaits::kLeastShareOfOthers;
// So that other processes do not hide a fault of the job's own.
constexpr Nanos kOthersCountOneIn = 10;

constexpr Measure kQueued{"queued_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kThrottled{"throttled_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kCores{"cores", Unit::kNumber};
constexpr Measure kRunnable{"job_runnable_threads", Unit::kNumber};
constexpr Measure kIntraOp{"intra_op_threads", Unit::kCount};
constexpr Measure kLoaders{"loader_workers", Unit::kCount};
constexpr Measure kRanksOnHost{"ranks_on_host", Unit::kCount};
constexpr Measure kIsQuota{"is_throttled", Unit::kFlag};
constexpr Measure kIsOwn{"is_oversubscribed", Unit::kFlag};

std::optional<Symptom> Observe(const Facts& facts) {
  const auto& waits = facts.Shared<CoreWaits>();
  if (waits.loss.InSteadySteps(facts) == 0) return std::nullopt;
  Symptom symptom = waits.loss.ToSymptom(facts);
  Evidence& evidence = symptom.evidence;
  evidence.Add(kQueued, waits.queued);
  evidence.Add(kThrottled, waits.throttled);
  if (waits.cores) evidence.Add(kCores, *waits.cores);
  evidence.Add(kRunnable, waits.runnable_threads);
  if (waits.intra_op_threads) evidence.Add(kIntraOp, *waits.intra_op_threads);
  evidence.Add(kLoaders, waits.loader_workers);
  evidence.Add(kIsQuota, waits.cause == CoreWaits::Cause::kQuota);
  evidence.Add(kIsOwn, waits.cause == CoreWaits::Cause::kOwnThreads);
  return symptom;
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  std::optional<Finding> finding = MergeSymptoms(KindNamed(kName), inquiry);
  if (!finding) return std::nullopt;
  std::set<std::size_t> neighbours;
  for (const RunFile& file : inquiry.run.files) {
    if (file.info().host == finding->step.file->info().host) neighbours.insert(file.worker);
  }
  finding->evidence.Add(kRanksOnHost, neighbours.size());
  if (finding->evidence.Integer(kIsQuota) != 0 || finding->evidence.Integer(kIsOwn) != 0)
    return finding;
  if (finding->Share() < kLeastShareOfOthers) return std::nullopt;
  finding->weight = finding->lost.value_or(0) * std::ssize(inquiry.job_steps) / kOthersCountOneIn;
  return finding;
}

std::string Cores(const Evidence& evidence) {
  return fmt::format("{:.4g} core{}", evidence.Real(kCores), evidence.Real(kCores) == 1 ? "" : "s");
}

// Empty if no setting is known to be too high.
std::string LowerSettings(const Evidence& evidence) {
  const double each = std::floor(evidence.Real(kCores) / evidence.Real(kRanksOnHost));
  const double fair = std::max(1.0, each);
  std::string advice;
  if (evidence.Real(kIntraOp) > fair)
    advice =
        fmt::format("Call torch.set_num_threads({0:.0f}), or set OMP_NUM_THREADS={0:.0f}. ", fair);
  if (evidence.Real(kLoaders) >= fair)
    advice +=
        fmt::format("Lower the DataLoader's num_workers from {}. ", evidence.Integer(kLoaders));
  if (each < 1 && evidence.Integer(kRanksOnHost) > 1) advice += "Run fewer ranks on this host. ";
  return advice;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const std::string start = fmt::format("The steps wait for a CPU core for {}.", Cost(finding));
  const std::string demand =
      fmt::format("{:.1f} threads ready to run on average", evidence.Real(kRunnable));
  const std::string pool =
      evidence.Integer(kIntraOp) > 1
          ? fmt::format(" PyTorch uses {} intra-op threads{}.", evidence.Integer(kIntraOp),
                        evidence.Integer(kRanksOnHost) > 1
                            ? fmt::format(" in each of {} ranks", evidence.Integer(kRanksOnHost))
                            : "")
          : "";
  const std::string settings = LowerSettings(evidence);
  if (evidence.Integer(kIsQuota) != 0)
    return {fmt::format("{} Its cgroup throttles the job, which has {} and a quota of {}.{}", start,
                        demand, Cores(evidence), pool),
            settings + (settings.empty() ? "Raise" : "Or raise") +
                " the container's CPU limit (cpu.max). Thread pools take their size from the "
                "machine's cores, not from that limit."};
  if (evidence.Integer(kIsOwn) != 0)
    return {fmt::format("{} The job has too many threads: {}, for {}.{}", start, demand,
                        Cores(evidence), pool),
            (settings.empty() ? "Start fewer threads and processes; OMP_NUM_THREADS limits most "
                                "libraries' pools. "
                              : settings) +
                "Or give the job more cores. The threads table shows which ones run."};
  if (!evidence.Has(kCores))
    return {start + " The trace does not say how many cores the job has.",
            "See in the threads table whether its own threads take them, or else other processes."};
  return {fmt::format("{} The job has only {}, for {}, so other processes take them, or its "
                      "threads are bound to the same ones.",
                      start, demand, Cores(evidence)),
          "Stop what else runs on the machine, or give the job cores of its own with a cpuset or "
          "the scheduler's exclusive mode. Check how its threads are pinned."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = kName,
      .title = "Threads wait for a core",
      .saving = "The threads that run the steps get a core whenever they are ready",
      .threshold = fmt::format("{}. If other processes are the cause, {}, and it is ranked by a "
                               "tenth of its saving.",
                               Percent(kLeastShare), Percent(kLeastShareOfOthers)),
      .observe = Observe,
      .least_share = kLeastShare,
      .judge = Judge,
      .helps_pace_setter = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::cpu_contention
