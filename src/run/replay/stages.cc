#include "run/replay/stages.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "facts/graph/replay_graph.h"

namespace stepscope {
namespace {

struct Feed {
  bool has_transfers = false;
  std::optional<std::int64_t>
      from;  // The rank from which it first receives, unless it sends first.
};

// A receive may be posted long before its data is needed, so it counts when it ends.
Feed FeedOf(const RunFile& file) {
  const Digest& digest = *file.digest;
  int step = kNoStep;
  std::optional<Nanos> first_send;
  const Collective* first_receive = nullptr;
  for (const Collective& collective : digest.collectives.all) {
    const CollectiveShape& shape = digest.collectives.shapes[collective.shape];
    if (!file.matches->peers[collective.shape] || collective.step == kNoStep ||
        digest.steps[collective.step].is_cut)
      continue;
    if (step != kNoStep && collective.step != step) break;
    step = collective.step;
    if (shape.op == CollectiveOp::kSend && !first_send) first_send = collective.span.start;
    if (shape.op == CollectiveOp::kRecv &&
        (first_receive == nullptr || collective.span.end < first_receive->span.end))
      first_receive = &collective;
  }
  if (first_receive == nullptr || (first_send && *first_send < first_receive->span.end))
    return {step != kNoStep};
  return {true, file.matches->peers[first_receive->shape]};
}

}  // namespace

Stages::Stages(const Run& run) : of_worker(run.workers), is_in_pipeline(run.workers) {
  using ReplicaRank = std::pair<std::size_t, std::int64_t>;  // Within its replica.
  std::map<ReplicaRank, std::pair<std::size_t, Feed>> feeds;
  for (const RunFile& file : run.files) {
    if (const Feed feed = FeedOf(file); feed.has_transfers && file.info().rank)
      feeds.try_emplace({file.replica, *file.info().rank}, file.worker, feed);
  }
  std::vector<bool> is_known(run.workers);
  for (auto first = feeds.begin(); first != feeds.end(); ++first) {
    std::vector<std::size_t> chain;
    std::size_t stage = 0;  // Of the last in the chain.
    for (auto entry = first; chain.size() <= feeds.size();) {
      const auto& [worker, feed] = entry->second;
      chain.push_back(worker);
      if (is_known[worker]) stage = of_worker[worker];
      if (is_known[worker] || !feed.from) break;
      const auto [replica, rank] = entry->first;
      entry = feeds.find({replica, *feed.from});
      if (entry != feeds.end()) continue;
      // That rank's trace is missing. Frameworks number the stages' ranks at an even stride.
      stage = rank > *feed.from ? static_cast<std::size_t>(rank / (rank - *feed.from)) : 1;
      break;
    }
    if (chain.size() > feeds.size()) {
      // The ranks receive from each other in a ring.
      std::ranges::fill(of_worker, 0);
      count = 1;
      break;
    }
    for (auto worker = chain.rbegin(); worker != chain.rend(); ++worker) {
      is_known[*worker] = true;
      of_worker[*worker] = stage++;
    }
    count = std::max(count, stage);
  }
  if (count > 1) is_in_pipeline = is_known;
}

Nanos WaitForStages(StepRef step) {
  const Digest& digest = *step.file->digest;
  const std::vector<Collective>& all = digest.collectives.all;
  Nanos wait = digest.Get<ReplayGraph>().steps[step.index()].in_transfers;
  EventId last = kNoEvent;
  for (auto own = std::ranges::lower_bound(all, step.step->host.start, {}, &Collective::issued);
       own != all.end() && own->issued < step.step->host.end; ++own) {
    const CollectiveOp op = digest.collectives.shapes[own->shape].op;
    // The host does not wait for its sends to go out, but a stream does.
    if ((op == CollectiveOp::kRecv || (op == CollectiveOp::kSend && own->device)) &&
        std::exchange(last, own->event) != own->event)
      wait -= std::min(own->exposed, step.file->matches->collectives[own - all.begin()].transfer);
  }
  return std::max<Nanos>(0, wait);
}

}  // namespace stepscope
