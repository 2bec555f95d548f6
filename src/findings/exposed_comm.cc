#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "findings/engine/inquiry.h"
#include "findings/engine/phrases.h"
#include "symptoms/core_sharing.h"

namespace stepscope::findings::exposed_comm {
namespace {

constexpr double kLeastShare = 0.10;
// The host's transfers take the cores that would compute beside them, so less can be hidden.
constexpr double kLeastShareOnHost = 0.15;
constexpr double kLeastUnmatched = 0.2;
constexpr std::int64_t kManyCalls = 200;
constexpr std::int64_t kManyScalars = 8;
constexpr std::int64_t kManyInALoop = 32;
constexpr std::int64_t kLargestScalar = 64;  // Bytes. No layer's output is so small.

// Of the collective that is most exposed, in one typical step.
constexpr Measure kExposed{"exposed_ns"};
constexpr Measure kCalls{"calls", Unit::kCount};
constexpr Measure kBytes{"bytes", Unit::kBytes};
constexpr Measure kRate{"bytes_per_s", Unit::kByteRate};
constexpr Measure kScalarCalls{"scalar_calls", Unit::kCount};
constexpr Measure kLoopedCalls{"calls_in_a_loop", Unit::kCount};
constexpr Measure kMissingRanks{"missing_ranks", Unit::kCount};
// Of all exposed time in collectives.
constexpr Measure kUnmatched{"unmatched_share", Unit::kShare};

struct Exposure {
  Nanos time = 0;
  std::int64_t count = 0;
  double bytes = 0;
  Nanos time_with_bytes = 0;
  Nanos longest = -1;
  Interval where;
};

std::pair<std::string_view, Exposure> MostExposed(StepRef ref) {
  const Collectives& collectives = ref.file->digest->collectives;
  std::map<std::string_view, Exposure> by_name;
  for (std::size_t index = 0; index < collectives.all.size(); ++index) {
    const Collective& collective = collectives.all[index];
    if (!collective.is_timed || collective.span.Overlap(ref.step->span) == 0) continue;
    const CollectiveShape& shape = collectives.shapes[collective.shape];
    Exposure& exposure = by_name[shape.name];
    const CollectiveMatch& match = ref.file->matches->collectives[index];
    const Nanos transfer = match.wait ? match.transfer : collective.span.Length();
    exposure.time += std::min(collective.exposed, transfer);
    ++exposure.count;
    exposure.bytes += static_cast<double>(shape.bytes.value_or(0));
    if (shape.bytes) exposure.time_with_bytes += transfer;
    if (collective.exposed > exposure.longest)
      std::tie(exposure.longest, exposure.where) = std::pair(collective.exposed, collective.span);
  }
  if (by_name.empty()) return {};
  return *std::ranges::max_element(by_name, {},
                                   [](const auto& entry) { return entry.second.time; });
}

// Only the other ranks' traces tell a wait from a transfer. The replay spares sends and receives
// that lack them, but takes such collectives for transfer.
double UnmatchedShare(const Inquiry& inquiry) {
  std::vector<std::int64_t> ranks(inquiry.run.job_steps);  // 0 if the step is not judged.
  for (const JobStep& job_step : inquiry.job_steps) {
    if (!job_step.is_slow) ranks[job_step.steps[0].job_step()] = std::ssize(job_step.steps);
  }
  Nanos all = 0;
  Nanos unmatched = 0;
  for (const RunFile& file : inquiry.run.files) {
    const Collectives& collectives = file.digest->collectives;
    for (std::size_t index = 0; index < collectives.all.size(); ++index) {
      const Collective& collective = collectives.all[index];
      if (collective.step == kNoStep || !collective.is_timed) continue;
      const std::int64_t present = ranks[file.matches->steps[collective.step].job_step];
      const CollectiveShape& shape = collectives.shapes[collective.shape];
      const CollectiveMatch& match = file.matches->collectives[index];
      if (present == 0 || (shape.IsPointToPoint() && !match.wait)) continue;
      const Nanos time =
          match.wait ? std::min(collective.exposed, match.transfer) : collective.exposed;
      all += time;
      if (shape.IsPointToPoint() || shape.group_size == 1) continue;
      // A group that the trace does not name has the world's size, and may be complete with fewer.
      const bool lacks_ranks = std::cmp_less(match.ranks, shape.group_size.value_or(0)) &&
                               present < file.info().world_size.value_or(0);
      if (!match.wait || lacks_ranks) unmatched += time;
    }
  }
  return Share(unmatched, all);
}

// Calls that are mostly fixed cost and jitter, which the replay takes for waiting.
struct MergeableCalls {
  Mean exposed;  // In each step, on the rank that waits least.
  Mean calls;
};

enum class Mergeable : std::uint8_t {
  kScalars,  // Each reduces a number or two, as metrics do.
  kInALoop,  // Each directly follows another on the host, as one for each parameter does.
};

// The host's time between two calls of one loop, which also goes when they are merged.
Nanos TimeToIssue(const Collective* previous, const Collective& next) {
  constexpr Nanos kLongest = kMillisecond;
  if (previous == nullptr || next.device || next.exposed == 0) return 0;
  const Nanos gap = next.span.start - previous->span.end;
  return gap > 0 && gap <= kLongest ? gap : 0;
}

MergeableCalls FindMergeable(const Inquiry& inquiry, Mergeable which) {
  std::map<const Step*, std::pair<Nanos, std::int64_t>> by_step;
  for (const RunFile& file : inquiry.run.files) {
    const Collectives& collectives = file.digest->collectives;
    const Collective* previous = nullptr;
    for (const Collective& collective : collectives.all) {
      const CollectiveShape& shape = collectives.shapes[collective.shape];
      if (collective.step == kNoStep || !collective.is_timed || shape.IsPointToPoint() ||
          !shape.bytes || *shape.bytes == 0 ||
          (which == Mergeable::kScalars && *shape.bytes > kLargestScalar))
        continue;
      const Nanos issuing = TimeToIssue(std::exchange(previous, &collective), collective);
      if (which == Mergeable::kInALoop && issuing == 0) continue;
      auto& [exposed, calls] = by_step[&file.digest->steps[collective.step]];
      exposed += collective.exposed + issuing;
      ++calls;
    }
  }
  MergeableCalls mergeable;
  for (const JobStep& job_step : inquiry.job_steps) {
    if (job_step.is_slow || by_step.empty()) continue;
    const auto of_rank = [&](StepRef ref) { return by_step[ref.step]; };
    const auto [exposed, calls] = of_rank(std::ranges::min(job_step.steps, {}, of_rank));
    mergeable.exposed.Add(exposed);
    mergeable.calls.Add(calls);
  }
  return mergeable;
}

// The host's transfers need a core, and on a busy machine they mostly wait for one.
double LeastShareIn(StepRef step) {
  return step.step->device_events > 0
             ? kLeastShare
             : kLeastShareOnHost * step.file->digest->Get<CoreSharing>().stretch;
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  // The rank that waits least shows what the transfers themselves cost.
  std::vector<StepRef> least;
  Mean exposed;
  for (const JobStep& job_step : inquiry.job_steps) {
    if (job_step.is_slow) continue;
    least.push_back(
        std::ranges::min(job_step.steps, {}, [](StepRef step) { return step.step->exposed_comm; }));
    for (const StepRef own : job_step.steps) exposed.Add(own.step->exposed_comm);
  }
  if (Share(exposed.Rounded(), inquiry.mean_step) < kLeastShare) return std::nullopt;
  Plan plan(inquiry.run);
  plan.comm_factor = 0;
  plan.spares_unmatched_transfers = true;
  Nanos lost = std::min(inquiry.Saving(plan), exposed.Rounded());
  const MergeableCalls scalars = FindMergeable(inquiry, Mergeable::kScalars);
  const bool is_in_scalars =
      scalars.calls.Rounded() >= kManyScalars && scalars.exposed.Rounded() * 2 >= lost;
  const MergeableCalls looped = FindMergeable(inquiry, Mergeable::kInALoop);
  const bool is_in_loop =
      !is_in_scalars && looped.calls.Rounded() >= kManyInALoop && looped.exposed.Rounded() > lost;
  if (is_in_scalars) lost = scalars.exposed.Rounded();
  if (is_in_loop) lost = looped.exposed.Rounded();
  if (lost < kLeastLoss) return std::nullopt;
  if (Share(lost, inquiry.mean_step) < LeastShareIn(least[0])) return std::nullopt;

  const StepRef example = std::ranges::min(least, {}, [&](StepRef ref) {
    return std::pair(ref.step->exposed_comm == 0, std::abs(ref.step->exposed_comm - lost));
  });
  const auto [name, exposure] = MostExposed(example);
  if (exposure.count == 0) return std::nullopt;

  Finding finding{example, exposure.where, inquiry.run.workers, lost, inquiry.mean_step};
  finding.evidence.Add(kExposed, exposure.time, name);
  finding.evidence.Add(kCalls, exposure.count, name);
  if (exposure.bytes > 0 && exposure.time_with_bytes > 0) {
    finding.evidence.Add(kBytes, exposure.bytes, name);
    finding.evidence.Add(kRate, exposure.bytes / Share(exposure.time_with_bytes, kSecond), name);
  }
  if (is_in_scalars) finding.evidence.Add(kScalarCalls, scalars.calls.Rounded());
  if (is_in_loop) finding.evidence.Add(kLoopedCalls, looped.calls.Rounded());
  const std::int64_t missing =
      example.file->info().world_size.value_or(0) - static_cast<std::int64_t>(inquiry.run.workers);
  if (missing > 0) {
    finding.evidence.Add(kMissingRanks, missing);
  } else if (const double unmatched = UnmatchedShare(inquiry); unmatched >= kLeastUnmatched) {
    finding.evidence.Add(kUnmatched, unmatched);
  }
  return finding;
}

std::string_view CureFor(std::string_view name, const JobKind& job) {
  const bool reduces = name == NameOf(CollectiveOp::kAllReduce);
  const bool shards =
      name == NameOf(CollectiveOp::kAllGather) || name == NameOf(CollectiveOp::kReduceScatter);
  if (shards && job.shards)
    return "Have FSDP prefetch parameters, shard within a node (HSDP) and communicate in bfloat16.";
  if ((reduces || shards) && job.OnlyInfers() && (job.serves || job.splits_layers))
    return "Tensor parallelism pays this in every layer. Split the model over fewer GPUs and run "
           "more "
           "replicas, keep each replica within a node, or use an all-reduce that is fused with its "
           "neighbours.";
  if (reduces && job.replicates)
    return "Send less or hide more: compress gradients to bfloat16, accumulate under no_sync(), or "
           "tune bucket_cap_mb.";
  if ((reduces || shards) && job.splits_layers)
    return "Tensor parallelism pays this in every layer. Keep its groups small and within a node, "
           "or overlap it with the products, as asynchronous tensor parallelism does.";
  if (reduces && job.trains)
    return "Send less or hide more: reduce gradients in buckets during the backward pass, as DDP "
           "does, in bfloat16, and only once for several micro-batches.";
  return "Start it earlier with async_op=True and compute meanwhile, or send less.";
}

std::string AdviceFor(std::string_view name, const Evidence& evidence, const JobKind& job) {
  const bool has_many = evidence.Has(kLoopedCalls) || evidence.Integer(kCalls) >= kManyCalls;
  if (evidence.Has(kScalarCalls) ||
      (has_many && !job.OnlyInfers() && !job.splits_layers && !job.shards))
    return "Every call has a fixed cost and makes the ranks wait for each other, so merge small "
           "tensors into fewer calls.";
  return std::string(CureFor(name, job)) +
         " If the rate is far below the link's, check the network.";
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const std::string name = evidence.Top(kExposed).subject;
  const std::string moving =
      evidence.Has(kRate)
          ? fmt::format(", moving {} at {}", FormatScaled(evidence.Real(kBytes), "B"),
                        FormatScaled(evidence.Real(kRate), "B/s"))
          : "";
  Wording wording{
      fmt::format(
          "Communication runs with no computation beside it for {}. Most of it is {}: {}{}.",
          Cost(finding), name, Counted(evidence.Integer(kCalls), "call"), moving),
      AdviceFor(name, evidence, finding.job)};
  if (evidence.Has(kScalarCalls))
    wording.message += fmt::format(" In each step, {} carry only a few numbers.",
                                   Counted(evidence.Integer(kScalarCalls), "call"));
  if (evidence.Has(kMissingRanks)) {
    wording.message += " Some of it may be waiting for ranks whose traces are missing.";
    wording.advice = "Record all ranks, to rule out a straggler. " + wording.advice;
  }
  if (evidence.Has(kUnmatched)) {
    wording.message += fmt::format(
        " It may be waiting for another rank: {} of it is in calls that could not be found in all "
        "the other ranks' traces.",
        FormatShare(evidence.Real(kUnmatched)));
    wording.advice =
        "Record the same steps on all ranks, to rule out a straggler. " + wording.advice;
  }
  return wording;
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "exposed_comm",
      .title = "Communication is not hidden",
      .saving =
          "Transfers take no time, though ranks still wait for each other. If most of it is in "
          "calls of a few numbers each, those calls take no time, nor on a CPU the loop around "
          "them. So too for 32 or more calls in a row on a CPU.",
      .threshold =
          fmt::format("{}; without a GPU {}, and more by as much as the steps wait for a core",
                      Percent(kLeastShare), Percent(kLeastShareOnHost)),
      .judge = Judge,
      .needs = {PartSpec::Of<CoreSharing>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::exposed_comm
