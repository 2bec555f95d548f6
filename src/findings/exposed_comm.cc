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

namespace stepscope::findings::exposed_comm {
namespace {

constexpr double kLeastShare = 0.10;
constexpr std::int64_t kManyCalls = 200;

// Of the collective that is most exposed, in one typical step.
constexpr Measure kExposed{"exposed_ns"};
constexpr Measure kCalls{"calls", Unit::kCount};
constexpr Measure kBytes{"bytes", Unit::kBytes};
constexpr Measure kRate{"bytes_per_s", Unit::kByteRate};
constexpr Measure kMissingRanks{"missing_ranks", Unit::kCount};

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
  const Nanos lost = std::min(inquiry.Saving(plan), exposed.Rounded());
  if (lost < kLeastLoss || Share(lost, inquiry.mean_step) < kLeastShare) return std::nullopt;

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
  const std::int64_t missing =
      example.file->info().world_size.value_or(0) - static_cast<std::int64_t>(inquiry.run.workers);
  if (missing > 0) finding.evidence.Add(kMissingRanks, missing);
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

std::string AdviceFor(std::string_view name, std::int64_t calls, const JobKind& job) {
  if (calls >= kManyCalls && !job.OnlyInfers() && !job.splits_layers && !job.shards)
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
      AdviceFor(name, evidence.Integer(kCalls), finding.job)};
  if (evidence.Has(kMissingRanks)) {
    wording.message += " Some of it may be waiting for ranks whose traces are missing.";
    wording.advice = "Record all ranks, to rule out a straggler. " + wording.advice;
  }
  return wording;
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "exposed_comm",
      .title = "Communication is not hidden",
      .saving = "Transfers take no time, though ranks still wait for each other",
      .threshold = Percent(kLeastShare),
      .judge = Judge,

      .word = Word,
  };
}

}  // namespace stepscope::findings::exposed_comm
