#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "run/form_runs.h"
#include "trace/snapshot_marks.h"

namespace stepscope {

std::vector<Folder> TakeSnapshots(std::vector<Folder>& folders) {
  std::vector<Folder> taken;
  for (Folder& folder : folders) {
    const auto first =
        std::stable_partition(folder.digests.begin(), folder.digests.end(),
                              [](const DigestPtr& one) { return !IsMemorySnapshot(one->info); });
    if (first == folder.digests.end()) continue;
    if (first == folder.digests.begin()) {
      taken.push_back(std::exchange(folder, {}));
      continue;
    }
    // Named as if below the traces, so that commands which take one run take theirs.
    taken.push_back({.name = folder.name + (folder.name.ends_with('/') ? "" : "/") +
                             std::string(kSnapshotsBesideTraces),
                     .digests = {first, folder.digests.end()}});
    folder.digests.erase(first, folder.digests.end());
  }
  if (!taken.empty())
    std::erase_if(folders, [](const Folder& folder) { return folder.digests.empty(); });
  return taken;
}

}  // namespace stepscope
