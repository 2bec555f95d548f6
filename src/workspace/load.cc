#include "workspace/load.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "read/find_files.h"
#include "read/read_trace.h"
#include "read/rocprof/csv_sets.h"
#include "run/form_runs.h"
#include "trace/defect_kinds.h"
#include "workspace/capture_files.h"
#include "workspace/choice.h"
#include "workspace/histories.h"

namespace stepscope {
namespace {

// Files side by side use the cores best, but each holds its whole trace in memory.
int FilesAtOnce(const std::vector<Candidate>& files, int threads) {
  constexpr std::uint64_t kBytesAtOnce = std::uint64_t{4} << 30;
  constexpr std::uint64_t kUsualCompression = 12;
  std::uint64_t largest = 1;
  std::uint64_t total = 0;
  for (const Candidate& file : files) {
    const bool compressed = file.path.ends_with(".gz") || file.path.ends_with(".zst");
    const std::uint64_t size = file.size * (compressed ? kUsualCompression : 1);
    largest = std::max(largest, size);
    total += size;
  }
  // A large trace among small files gets all the threads.
  const std::uint64_t files_at_once =
      std::min((total + largest / 2) / largest, kBytesAtOnce / largest);
  return static_cast<int>(
      std::clamp<std::uint64_t>(files_at_once, 1, static_cast<std::uint64_t>(threads)));
}

using ReadFile = std::pair<Candidate, Outcome>;
using Digester = std::function<std::vector<DigestPtr>(std::span<const Trace>, int threads)>;

// Lists and reads a solid archive in a single pass.
std::vector<ReadFile> ReadWhole(const Candidate& archive, PackedFolder& folder,
                                const ReadOptions& options, const Digester& digest) {
  constexpr int kMostAtOnce = 8;  // One thread unpacks for them all.
  const int at_once = std::min(options.threads, kMostAtOnce);
  std::mutex mutex;
  std::map<std::size_t, Outcome> by_place;
  const PackedFolder::Contents& contents =
      folder.Walk(at_once, options.progress,
                  [&](const PackedFolder::Entry& entry, std::unique_ptr<Source> source) {
                    const Candidate file = CandidateIn(archive, entry);
                    if (IsOfCsvSet(file.path)) return;
                    ReadOptions own = options;
                    if (!folder.HoldsUpOthers(entry))
                      own.threads = (options.threads + at_once - 1) / at_once;
                    Outcome outcome = OutcomeOf(file, [&] {
                      return digest(ReadTraces(std::move(source), file.path, own), own.threads);
                    });
                    const std::lock_guard lock(mutex);
                    by_place[entry.place] = std::move(outcome);
                  });
  std::vector<ReadFile> files;
  files.reserve(contents.entries.size() + 1);
  std::vector<Candidate> sets;
  for (const auto& [name, entry] : contents.entries) {
    if (IsOfCsvSet(name)) {
      sets.push_back(CandidateIn(archive, entry));
    } else {
      files.emplace_back(CandidateIn(archive, entry), std::move(by_place[entry.place]));
    }
  }
  // Files that are read together need the list of entries, and so another pass.
  FoldCsvSets(sets);
  for (const Candidate& set : sets)
    files.emplace_back(set, OutcomeOf(set, [&] {
                         return digest(ReadTraces(set.path, options), options.threads);
                       }));
  if (!contents.fault.empty())
    files.emplace_back(CandidateForFault(archive, contents),
                       Outcome{.failure = archive.path + ' ' + contents.fault});
  return files;
}

void ReadAgainWithCaptures(const std::vector<Candidate>& files, std::vector<Outcome>& outcomes,
                           const ReadOptions& options, const Digester& digest) {
  const auto captures = FindCaptureFiles(files, outcomes);
  std::vector<Candidate> replays;
  std::vector<std::size_t> places;
  for (const auto& [place, its_captures] : captures) {
    replays.push_back(files[place]);
    places.push_back(place);
  }
  CaptureLibrary library(
      [](const std::string& path, const ReadOptions& own) { return ReadTraces(path, own); });
  ForEachFile(replays, options, [&](std::size_t index, const ReadOptions& own) {
    const std::size_t place = places[index];
    outcomes[place] = OutcomeOf(files[place], [&] {
      return digest(library.ReadLinked(files[place], captures.at(place), own), own.threads);
    });
  });
}

}  // namespace

std::string DescribeLosses(const Loaded& loaded, const Query& query) {
  std::vector<const TraceInfo*> partial;
  for (const Run& run : loaded.runs) {
    for (const RunFile& file : run.files) {
      if (file.IsChosen(query) && file.info().HasLosses()) partial.push_back(&file.info());
    }
  }
  if (partial.empty()) return "";
  const std::string others = partial.size() > 1
                                 ? fmt::format(" The defects table lists losses in {}.",
                                               Counted(std::ssize(partial), "trace"))
                                 : "";
  return fmt::format("{}: {}{}", partial[0]->file, partial[0]->defects[0].message, others);
}

bool FirstHoldsTheRest(std::span<const Run> runs) {
  return std::ranges::all_of(runs, [&](const Run& run) {
    const auto below = std::filesystem::path(run.name).lexically_relative(runs[0].name);
    return !below.empty() && *below.begin() != "..";
  });
}

const Run& OnlyRun(const Loaded& loaded) {
  if (!FirstHoldsTheRest(loaded.runs))
    throw Error(fmt::format(
        "There are {} runs where one is needed. Name the {} of one, such as {}.",
        loaded.runs.size(), loaded.runs[0].HasDefect("several_jobs") ? "file or folder" : "folder",
        loaded.runs[0].HasDefect("several_jobs") ? loaded.runs[0].files[0].info().file
                                                 : loaded.runs[0].name));
  return loaded.runs.at(0);
}

void ForEachFile(const std::vector<Candidate>& files, const ReadOptions& options,
                 const std::function<void(std::size_t, const ReadOptions&)>& work) {
  if (options.progress != nullptr) {
    for (const Candidate& file : files) options.progress->total += file.size;
  }
  const int files_at_once = FilesAtOnce(files, options.threads);
  ReadOptions per_file = options;
  per_file.threads = (options.threads + files_at_once - 1) / files_at_once;
  std::vector<std::size_t> order;
  for (const std::vector<std::size_t>& batch : ReadingBatches(files))
    order.insert(order.end(), batch.begin(), batch.end());
  std::mutex mutex;
  auto next = order.begin();
  ParallelFor(files_at_once, files.size(), [&](std::size_t /*turn*/) {
    // Reserved in order, or a thread could unpack past the entry that another is about to open.
    std::unique_lock lock(mutex);
    const std::size_t index = *next++;
    const std::optional<SolidEntry> solid = SolidEntryOf(files[index]);
    const std::shared_ptr<void> reservation =
        solid ? solid->folder->Reserve(solid->entry) : nullptr;
    lock.unlock();
    work(index, solid && solid->folder->HoldsUpOthers(solid->entry) ? options : per_file);
  });
}

std::vector<DigestPtr> MakeDigests(std::span<const Trace> traces, const Query& query,
                                   const PartSpecs& parts, int threads) {
  std::vector<DigestPtr> digests;
  for (const Trace& trace : traces) digests.push_back(MakeDigest(trace, query, parts, threads));
  return digests;
}

Outcome OutcomeOf(const Candidate& file, const std::function<std::vector<DigestPtr>()>& digest) {
  try {
    return {digest(), ""};
  } catch (const UnreadableTrace& error) {
    if (file.was_named) throw;
    return {{},
            error.looks_like_trace() || file.IsNamedLikeTrace() ? error.what() : "",
            error.is_foreign()};
  }
}

Loaded Assemble(const std::vector<Candidate>& files, std::vector<Outcome> outcomes,
                std::vector<Warning> warnings) {
  Loaded loaded{.warnings = std::move(warnings)};
  const std::multimap<std::string, RunDefect> captures = DropCaptureTraces(files, outcomes);
  std::vector<Folder> folders;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const Candidate& file = files[index];
    Outcome& outcome = outcomes[index];
    if (outcome.digests.empty() && outcome.failure.empty()) continue;
    if (outcome.is_foreign) {
      loaded.warnings.push_back({file.path, outcome.failure, false, file.was_named});
      continue;
    }
    if (folders.empty() || folders.back().name != file.run) folders.push_back({file.run});
    std::ranges::move(outcome.digests, std::back_inserter(folders.back().digests));
    if (outcome.failure.empty()) continue;
    loaded.warnings.push_back({file.path, outcome.failure, true, file.was_named});
    folders.back().defects.push_back(
        {file.path, DefectName("unreadable_trace").With(1, outcome.failure)});
  }
  for (Folder& folder : folders) {
    for (auto [note, end] = captures.equal_range(folder.name); note != end; ++note)
      folder.defects.push_back(note->second);
  }
  loaded.runs = FormRuns(std::move(folders));
  return loaded;
}

void CheckLoaded(const Loaded& loaded, const std::vector<std::string>& paths, const Query& query) {
  if (loaded.runs.empty()) {
    std::vector<std::string> reasons;
    reasons.reserve(loaded.warnings.size());
    for (const Warning& warning : loaded.warnings) reasons.push_back(warning.message);
    throw Error(
        fmt::format("{} holds no PyTorch trace. {}", Join(paths, ", "),
                    loaded.warnings.empty()
                        ? "Pass the folder that `stepscope record` or torch.profiler wrote to."
                        : Join(reasons, " ")));
  }
  CheckChoice(loaded.runs, query);
}

Loaded Load(const std::vector<std::string>& paths, const Query& query,
            std::span<const TableSpec* const> tables, const ReadOptions& options) {
  std::vector<Warning> warnings;
  const std::vector<Candidate> found = FindFiles(paths, warnings, SolidArchives::kWhole);
  const PartSpecs parts = PartsFor(tables);
  const Digester digest = [&](std::span<const Trace> traces, int threads) {
    return MakeDigests(traces, query, parts, threads);
  };
  std::vector<ReadFile> read;
  std::mutex mutex;
  ForEachFile(found, options, [&](std::size_t index, const ReadOptions& own) {
    const Candidate& file = found[index];
    // An archive without a size stands for its fault.
    const auto folder = file.size > 0 ? PackedFolder::At(file.path) : nullptr;
    // One at a time, since a file may hold many large traces.
    const auto digest_each = [&] {
      std::vector<DigestPtr> digests;
      ForEachTrace(file.path, own, [&](const Trace& trace) {
        digests.push_back(digest({&trace, 1}, own.threads).front());
      });
      return digests;
    };
    std::vector<ReadFile> some = folder != nullptr
                                     ? ReadWhole(file, *folder, own, digest)
                                     : std::vector<ReadFile>{{file, OutcomeOf(file, digest_each)}};
    const std::lock_guard lock(mutex);
    std::ranges::move(some, std::back_inserter(read));
  });
  std::ranges::sort(read, {},
                    [](const ReadFile& file) { return std::tie(file.first.run, file.first.path); });
  std::vector<Candidate> files;
  std::vector<Outcome> outcomes;
  for (auto& [file, outcome] : read) {
    files.push_back(std::move(file));
    outcomes.push_back(std::move(outcome));
  }
  ReadAgainWithCaptures(files, outcomes, options, digest);
  Loaded loaded = Assemble(files, std::move(outcomes), std::move(warnings));
  if (!AddHistories(files, tables, loaded)) CheckLoaded(loaded, paths, query);
  return loaded;
}

}  // namespace stepscope
