#pragma once

#include <optional>
#include <span>
#include <vector>

#include "run/run.h"

namespace stepscope {

// The stages of making a Run.

// Gives each trace its replica, worker and window, and sorts them by those.
[[nodiscard]] std::vector<RunFile> PlaceFiles(std::vector<DigestPtr> digests);

// Says which ranks, windows and steps are missing, and whether there are replicas or restarts.
// The job steps must have their numbers.
void NoteLayout(Run& run, std::span<Matches> matches);

// The rest fill in `matches`, which has an entry for each file.

// Returns how many there are.
[[nodiscard]] std::size_t NumberJobSteps(std::span<const RunFile> files,
                                         std::span<Matches> matches);

// Finds each collective, send and receive on the other ranks, by group, job step and order, and
// notes what could not be matched as defects. Returns each worker's clock offset.
[[nodiscard]] std::vector<std::optional<Nanos>> MatchCollectives(std::span<const RunFile> files,
                                                                 std::span<Matches> matches);

}  // namespace stepscope
