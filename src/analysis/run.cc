#include "analysis/run.h"

#include <tuple>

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
}

std::vector<StepRef> StepsForMeans(const Run& run, const Query& query) {
  std::vector<StepRef> whole;
  std::vector<StepRef> cut;
  for (const Digest& digest : run.digests) {
    if (!query.ranks.Holds(digest.info.rank)) continue;
    for (const Step& step : digest.steps) (step.is_cut ? cut : whole).push_back({&digest, &step});
  }
  return whole.empty() ? cut : whole;
}

}  // namespace stepscope
