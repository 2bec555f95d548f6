#include <fmt/format.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/statistics.h"
#include "base/units.h"

namespace stepscope {
namespace {

struct Exposure {
  Nanos time = 0;
  std::int64_t count = 0;
  double bytes = 0;
  Nanos time_with_bytes = 0;
  Nanos longest = -1;
  Interval where;
};

std::pair<std::string_view, Exposure> MostExposed(StepRef ref) {
  std::map<std::string_view, Exposure> by_name;
  for (const Collective& collective : ref.digest->collectives.all) {
    if (!collective.is_timed || collective.span.Overlap(ref.step->span) == 0) continue;
    const CollectiveShape& shape = ref.digest->collectives.shapes[collective.shape];
    Exposure& exposure = by_name[shape.name];
    exposure.time += collective.exposed;
    ++exposure.count;
    exposure.bytes += static_cast<double>(shape.bytes.value_or(0));
    exposure.time_with_bytes +=
        shape.bytes ? collective.span.Length() - collective.wait.value_or(0) : 0;
    if (collective.exposed > exposure.longest)
      std::tie(exposure.longest, exposure.where) = std::pair(collective.exposed, collective.span);
  }
  if (by_name.empty()) return {};
  return *std::ranges::max_element(by_name, {},
                                   [](const auto& entry) { return entry.second.time; });
}

std::string AdviceFor(std::string_view name, std::int64_t calls) {
  constexpr std::int64_t kMany = 200;
  if (calls >= kMany)
    return "Every call has a fixed cost and makes the ranks wait for each other, so merge small "
           "tensors into fewer calls.";
  if (name == "all_reduce")
    return "Send less or hide more: for gradients, compress to bfloat16, accumulate under "
           "no_sync(), or tune bucket_cap_mb. If the rate is far below the link's, check the "
           "network.";
  if (name == "all_gather" || name == "reduce_scatter")
    return "With FSDP, prefetch parameters, shard within a node (HSDP) and communicate in "
           "bfloat16. If the rate is far below the link's, check the network.";
  return "Start it earlier with async_op=True and compute meanwhile, or send less. If the rate is "
         "far below the link's, check the network.";
}

}  // namespace

std::optional<Finding> FindExposedComm(const Run& run, const Rounds& rounds) {
  // The rank that waits least shows what the transfers themselves cost.
  std::vector<StepRef> least;
  Mean exposed;
  for (const Round& round : rounds.all) {
    if (round.is_slow) continue;
    least.push_back(
        std::ranges::min(round.steps, {}, [](StepRef ref) { return ref.step->exposed_comm; }));
    exposed.Add(least.back().step->exposed_comm - least.back().step->starved_comm);
  }
  const Nanos lost = exposed.Rounded();
  if (lost < kLeastLoss || Share(lost, rounds.mean_step) < 0.10) return std::nullopt;

  const StepRef example = std::ranges::min(least, {}, [&](StepRef ref) {
    return std::pair(ref.step->exposed_comm == 0, std::abs(ref.step->exposed_comm - lost));
  });
  const auto [name, exposure] = MostExposed(example);
  if (exposure.count == 0) return std::nullopt;
  std::string message =
      fmt::format("Communication runs with no computation beside it for {}. Most of it is {}: {}",
                  rounds.Cost(lost), name, Counted(exposure.count, "call"));
  if (exposure.bytes > 0 && exposure.time_with_bytes > 0)
    message +=
        fmt::format(", moving {} at {}", FormatScaled(exposure.bytes, "B"),
                    FormatScaled(exposure.bytes / Share(exposure.time_with_bytes, kSecond), "B/s"));
  message += '.';
  std::string advice = AdviceFor(name, exposure.count);
  if (example.digest->info.world_size > static_cast<std::int64_t>(run.workers)) {
    message += " Some of it may be waiting for ranks whose traces are missing.";
    advice = "Record all ranks, to rule out a straggler. " + advice;
  }
  return Finding{"exposed_comm", example, exposure.where, run.workers, lost, 0, message, advice};
}

}  // namespace stepscope
