#pragma once

#include <string>
#include <vector>

#include "run/run.h"

namespace stepscope {

// The traces of one folder, or the files named, and what was noted about them so far.
struct Folder {
  std::string name;
  std::vector<DigestPtr> digests;
  std::vector<RunDefect> defects;
};

// Works out from the traces themselves which of them are one run. Sorted by name.
[[nodiscard]] std::vector<Run> FormRuns(std::vector<Folder> folders);

// Its stages, in order. Each notes what it did.

// Moves flight-recorder dumps into sets of their own, each with a rank at most once.
[[nodiscard]] std::vector<Folder> TakeDumps(std::vector<Folder>& folders);
// Those that hold different ranks of one job.
[[nodiscard]] std::vector<Folder> JoinFolders(std::vector<Folder> folders);
void DropDuplicates(Folder& folder);
[[nodiscard]] std::vector<Folder> SplitJobs(Folder folder);

// Memory snapshots are runs of their own: they name no process, and would pass for further ranks.
inline constexpr std::string_view kSnapshotsBesideTraces = "(memory snapshots)";
[[nodiscard]] std::vector<Folder> TakeSnapshots(std::vector<Folder>& folders);

}  // namespace stepscope
