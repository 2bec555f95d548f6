#include "run/form_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "trace/defect_kinds.h"

namespace stepscope {
namespace {

// A server's front end, or a data loader's worker, writes a trace beside the ranks'.
void DropHelpers(Folder& folder) {
  const auto has_steps = [](const DigestPtr& digest) {
    return digest->steps[0].source != StepSource::kWholeTrace;
  };
  const auto has_device = [](const DigestPtr& digest) { return !digest->info.devices.empty(); };
  const bool has_gpu_ranks = std::ranges::any_of(folder.digests, [&](const DigestPtr& digest) {
    return digest->info.rank && has_device(digest);
  });
  std::set<std::pair<std::string, std::string>> working;  // Hosts and processes.
  for (const DigestPtr& digest : folder.digests) {
    const bool is_marked = digest->steps[0].source == StepSource::kMark ||
                           digest->steps[0].source == StepSource::kOptimizer;
    if (digest->info.rank || has_device(digest) || !digest->collectives.all.empty() ||
        (has_gpu_ranks ? is_marked : has_steps(digest)))
      working.emplace(digest->info.host, digest->info.process);
  }
  if (working.empty()) return;
  std::erase_if(folder.digests, [&](const DigestPtr& digest) {
    if (working.contains({digest->info.host, digest->info.process})) return false;
    folder.defects.push_back(
        {digest->info.file,
         DefectName("helper_process")
             .With(1, fmt::format("Process {} has no rank, GPU or steps, as a server's front end "
                                  "has none, and was left out. Pass this file alone to look at it.",
                                  digest->info.process))});
    return true;
  });
}

}  // namespace

std::vector<Run> FormRuns(std::vector<Folder> folders) {
  std::vector<Run> runs;
  for (Folder& dumps : JoinFolders(TakeDumps(folders)))
    runs.emplace_back(std::move(dumps.name), std::move(dumps.digests), std::move(dumps.defects));
  for (Folder& snapshots : JoinFolders(TakeSnapshots(folders)))
    runs.emplace_back(std::move(snapshots.name), std::move(snapshots.digests),
                      std::move(snapshots.defects));
  for (Folder& folder : JoinFolders(std::move(folders))) {
    DropDuplicates(folder);
    for (Folder& job : SplitJobs(std::move(folder))) {
      DropHelpers(job);
      runs.emplace_back(std::move(job.name), std::move(job.digests), std::move(job.defects));
    }
  }
  std::ranges::stable_sort(runs, {}, &Run::name);
  return runs;
}

}  // namespace stepscope
