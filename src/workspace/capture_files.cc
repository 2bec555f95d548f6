#include "workspace/capture_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "read/graphs/link_graphs.h"
#include "read/read_trace.h"
#include "trace/defect_kinds.h"

namespace stepscope {
namespace {

namespace fs = std::filesystem;

template <typename Test>
bool AnyTrace(const Outcome& outcome, Test test) {
  return std::ranges::any_of(outcome.digests,
                             [&](const DigestPtr& digest) { return test(digest->info); });
}

using Folders = std::map<fs::path, std::string>;  // With the names of their runs.

fs::path FolderOf(const Candidate& file) { return file.run == "." ? "" : file.run; }

const std::string* NearestAtOrAbove(fs::path folder, const Folders& among) {
  while (!among.contains(folder) && folder.has_relative_path() && folder.filename() != "..")
    folder = folder.parent_path();
  const auto found = among.find(folder);
  return found == among.end() ? nullptr : &found->second;
}

// A capture serves the nearest folder in which a trace needs one. Another capture's trace, which
// may replay a little to warm up, comes second.
std::map<std::string, std::vector<std::size_t>> CapturesByFolder(
    const std::vector<Candidate>& files, const std::vector<Outcome>& outcomes) {
  Folders first, second;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (!AnyTrace(outcomes[index], NeedsCapture)) continue;
    Folders& in_need = AnyTrace(outcomes[index], HoldsCapture) ? second : first;
    in_need[FolderOf(files[index])] = files[index].run;
  }
  std::map<std::string, std::vector<std::size_t>> captures;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (!AnyTrace(outcomes[index], HoldsCapture)) continue;
    const std::string* folder = NearestAtOrAbove(FolderOf(files[index]), first);
    if (folder == nullptr) folder = NearestAtOrAbove(FolderOf(files[index]), second);
    if (folder != nullptr) captures[*folder].push_back(index);
  }
  return captures;
}

// The indices of the captures that are closest to being the replaying process's own.
std::vector<std::size_t> CapturesFor(const TraceInfo& replay,
                                     const std::vector<const TraceInfo*>& captures) {
  // Servers often profile the capture on one rank only.
  const bool is_one_rank = std::ranges::all_of(
      captures, [&](const TraceInfo* capture) { return capture->rank == captures[0]->rank; });
  const auto closeness = [&](const TraceInfo& capture) {
    if (capture.rank && replay.rank && capture.rank != replay.rank) return is_one_rank ? 1 : 0;
    if (capture.process == replay.process && capture.host == replay.host) return 4;
    return capture.rank == replay.rank ? 3 : 2;
  };
  std::vector<std::size_t> closest;
  int best = 1;
  for (std::size_t index = 0; index < captures.size(); ++index) {
    const int own = captures[index]->file == replay.file ? 0 : closeness(*captures[index]);
    if (own > best) closest.clear();
    best = std::max(best, own);
    if (own == best) closest.push_back(index);
  }
  return closest;
}

bool CanBeReadAgain(const Candidate& file) {
  std::error_code ignored;
  return file.path != "-" && !fs::is_other(fs::status(file.path, ignored));
}

std::size_t BytesOfCaptures(const std::vector<Captures>& file) {
  std::size_t bytes = 0;
  for (const Captures& captures : file) bytes += captures.Bytes();
  return bytes;
}

}  // namespace

std::map<std::size_t, std::vector<Candidate>> FindCaptureFiles(
    const std::vector<Candidate>& files, const std::vector<Outcome>& outcomes) {
  struct Offer {
    std::vector<const TraceInfo*> traces;
    std::vector<std::size_t> files;
  };
  std::map<std::string, Offer> offers;
  for (const auto& [folder, indices] : CapturesByFolder(files, outcomes)) {
    Offer& offer = offers[folder];
    for (const std::size_t index : indices) {
      for (const DigestPtr& digest : outcomes[index].digests) {
        if (!HoldsCapture(digest->info) || !CanBeReadAgain(files[index])) continue;
        offer.traces.push_back(&digest->info);
        offer.files.push_back(index);
      }
    }
  }
  std::map<std::size_t, std::vector<Candidate>> found;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const auto offer = offers.find(files[index].run);
    if (offer == offers.end() || !CanBeReadAgain(files[index])) continue;
    std::set<std::size_t> chosen;
    for (const DigestPtr& digest : outcomes[index].digests) {
      if (!NeedsCapture(digest->info)) continue;
      for (const std::size_t capture : CapturesFor(digest->info, offer->second.traces))
        chosen.insert(offer->second.files[capture]);
    }
    for (const std::size_t capture : chosen) found[index].push_back(files[capture]);
  }
  return found;
}

std::multimap<std::string, RunDefect> DropCaptureTraces(const std::vector<Candidate>& files,
                                                        std::vector<Outcome>& outcomes) {
  std::set<std::string> served;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (AnyTrace(outcomes[index], UsesOthersCapture)) served.insert(files[index].run);
  }
  std::multimap<std::string, RunDefect> notes;
  for (const auto& [folder, indices] : CapturesByFolder(files, outcomes)) {
    if (!served.contains(folder)) continue;
    for (const std::size_t index : indices) {
      const auto dropped = std::erase_if(outcomes[index].digests, [](const DigestPtr& digest) {
        return HoldsCapture(digest->info) && !ReplaysGraphs(digest->info);
      });
      if (dropped == 0) continue;
      notes.emplace(folder,
                    RunDefect{files[index].path,
                              DefectName("capture_trace")
                                  .With(1,
                                        "This trace holds a capture of the run's graphs, and its "
                                        "own times were left out. Pass it alone to look at it.")});
    }
  }
  return notes;
}

CaptureLibrary::CaptureLibrary(Read read)
    : read_(std::move(read)), cache_(std::size_t{256} << 20, BytesOfCaptures) {}

std::vector<Trace> CaptureLibrary::ReadLinked(const Candidate& file,
                                              std::span<const Candidate> captures,
                                              const ReadOptions& options) {
  std::vector<Trace> traces = read_(file.path, options);
  std::vector<std::shared_ptr<const std::vector<Captures>>> held;
  std::vector<const Captures*> all;
  std::vector<const TraceInfo*> sources;
  for (const Candidate& capture : captures) {
    held.push_back(cache_.Get(VersionOf(capture), [&] {
      if (options.progress != nullptr) options.progress->total += capture.size;
      auto graphs = std::make_shared<std::vector<Captures>>();
      for (const Trace& trace : read_(capture.path, options)) graphs->emplace_back(trace);
      return graphs;
    }));
    for (const Captures& graphs : *held.back()) {
      if (graphs.graphs.empty()) continue;
      all.push_back(&graphs);
      sources.push_back(&graphs.source);
    }
  }
  for (Trace& trace : traces) {
    if (all.empty() || !NeedsCapture(trace.info)) continue;
    std::vector<const Captures*> chosen;
    for (const std::size_t index : CapturesFor(trace.info, sources)) chosen.push_back(all[index]);
    LinkGraphs(trace, chosen);
  }
  return traces;
}

std::string VersionOf(const Candidate& file) {
  return fmt::format("{} {} {}", file.size, file.changed_at, file.path);
}

}  // namespace stepscope
