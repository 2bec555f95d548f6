#pragma once

#include <span>
#include <string>
#include <vector>

#include "read/find_files.h"
#include "read/options.h"
#include "tables/engine/table_spec.h"

namespace stepscope {

struct Loaded {
  [[nodiscard]] bool HasLostTraces() const {
    return std::ranges::any_of(warnings, &Warning::is_lost_trace);
  }

  std::vector<Run> runs;
  std::vector<Warning> warnings;
};

// Reads the traces under `paths` in parallel and keeps of each only what `tables` need. Throws
// Error if a named file is no trace, or if there is no trace at all or none that the query chooses.
[[nodiscard]] Loaded Load(const std::vector<std::string>& paths, const Query& query,
                          std::span<const TableSpec* const> tables, const ReadOptions& options);

// A warning about the chosen traces that lost events or links. Empty if none did.
[[nodiscard]] std::string DescribeLosses(const Loaded& loaded, const Query& query);
// Whether the others are in sub-folders of the first run, as the recorder's slow steps are.
[[nodiscard]] bool FirstHoldsTheRest(std::span<const Run> runs);
// The first run. Throws Error unless it holds the rest.
[[nodiscard]] const Run& OnlyRun(const Loaded& loaded);

// The stages of Load, for those that get their traces or digests another way.

// What came of one file. Neither is set if it is some other kind of file.
struct Outcome {
  std::vector<DigestPtr> digests;
  std::string failure;
  bool is_foreign = false;  // As in UnreadableTrace.
};

// Calls `work` with each file's index and its share of the threads, as many at once as memory
// allows.
void ForEachFile(const std::vector<Candidate>& files, const ReadOptions& options,
                 const std::function<void(std::size_t, const ReadOptions&)>& work);
[[nodiscard]] std::vector<DigestPtr> MakeDigests(std::span<const Trace> traces, const Query& query,
                                                 const PartSpecs& parts, int threads);
// Passes on an UnreadableTrace from `digest` only if the user named the file.
[[nodiscard]] Outcome OutcomeOf(const Candidate& file,
                                const std::function<std::vector<DigestPtr>()>& digest);
[[nodiscard]] Loaded Assemble(const std::vector<Candidate>& files, std::vector<Outcome> outcomes,
                              std::vector<Warning> warnings);
// Throws Error if there is no run, or nothing in the runs that the query chooses.
void CheckLoaded(const Loaded& loaded, const std::vector<std::string>& paths, const Query& query);

}  // namespace stepscope
