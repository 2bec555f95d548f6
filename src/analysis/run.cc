#include "analysis/run.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "analysis/comm/match.h"
#include "base/text.h"

namespace stepscope {
namespace {

Nanos WallStart(const Digest& digest) { return digest.info.base_time + digest.info.span.start; }

// Files without a rank are told apart by host and process.
auto WorkerKey(const Digest& digest) {
  const TraceInfo& info = digest.info;
  using Text = std::string_view;
  return std::tuple(!info.rank, info.rank, info.rank ? Text() : info.host,
                    info.rank ? 0 : info.process.size(), info.rank ? Text() : info.process);
}

void NoteMissingRanks(Run& run) {
  constexpr std::size_t kMostNamed = 8;
  std::int64_t world_size = 0;
  std::set<std::int64_t> ranks;
  for (const Digest& digest : run.digests) {
    if (!digest.info.rank) return;
    ranks.insert(*digest.info.rank);
    world_size = std::max(world_size, digest.info.world_size.value_or(0));
  }
  const std::int64_t missing = world_size - std::ssize(ranks);
  if (missing <= 0) return;
  std::vector<std::string> named;
  for (std::int64_t rank = 0; rank < world_size && named.size() < kMostNamed; ++rank) {
    if (!ranks.contains(rank)) named.push_back(std::to_string(rank));
  }
  run.digests[0].info.defects.push_back(
      {"missing_ranks", Severity::kNote, missing,
       fmt::format("The run has no trace for {} of its {} ranks: {}{}. Waiting for them counts as "
                   "transfer, and none of them can be named as a straggler. "
                   "Put all ranks' traces in one folder.",
                   missing, world_size, Join(named, ", "),
                   missing > std::ssize(named) ? " and more" : "")});
}

}  // namespace

Run::Run(std::string run_name, std::vector<Digest> run_digests)
    : name(std::move(run_name)), digests(std::move(run_digests)) {
  std::ranges::stable_sort(digests, {}, [](const Digest& digest) {
    return std::pair(WorkerKey(digest), WallStart(digest));
  });
  const Digest* previous = nullptr;
  for (Digest& digest : digests) {
    const bool same_worker = previous != nullptr && WorkerKey(*previous) == WorkerKey(digest);
    digest.worker = same_worker ? previous->worker : workers++;
    digest.window = same_worker ? previous->window + 1 : 0;
    origin = previous == nullptr ? WallStart(digest) : std::min(origin, WallStart(digest));
    previous = &digest;
  }
  clock_offsets.resize(workers);
  NoteMissingRanks(*this);
  NumberRounds(*this);
  MatchCollectives(*this);
}

std::vector<StepRef> StepsForMeans(const Run& run, const Query& query) {
  std::vector<StepRef> whole;
  std::vector<StepRef> cut;
  for (const Digest& digest : run.digests) {
    if (!digest.IsChosen(query)) continue;
    for (const Step& step : digest.steps) (step.is_cut ? cut : whole).push_back({&digest, &step});
  }
  return whole.empty() ? cut : whole;
}

}  // namespace stepscope
