#include "read/find_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "read/read_trace.h"
#include "read/rocprof/csv_sets.h"

namespace stepscope {
namespace {

namespace fs = std::filesystem;

Candidate CandidateAt(const fs::path& path, const std::string& run, bool was_named) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  return {path.string(), run, error ? 0 : size, was_named,
          static_cast<std::int64_t>(fs::last_write_time(path, error).time_since_epoch().count())};
}

// The entries at or below `inner`.
std::vector<Candidate> EntriesOf(const Candidate& archive, PackedFolder& folder,
                                 const std::string& inner) {
  const PackedFolder::Contents& contents = folder.List();
  std::vector<Candidate> files;
  const std::string prefix = inner.empty() ? "" : inner + '/';
  for (const auto& [name, entry] : contents.entries) {
    if (name.starts_with(prefix)) files.push_back(CandidateIn(archive, entry));
  }
  return files;
}

class Finder {
 public:
  explicit Finder(std::vector<Warning>& warnings) : warnings_(warnings) {}

  void AddFile(const fs::path& path, const std::string& run, bool was_named) {
    if (IsNew(path)) found_.push_back(CandidateAt(path, run, was_named));
  }

  // A path into an archive. `run` is that of the files named directly.
  void AddInner(const PackedFolder::Location& location, const std::string& run) {
    const Candidate archive = CandidateAt(location.archive, location.archive, false);
    const PackedFolder::Contents& contents = location.folder->List();
    std::vector<Candidate> files = EntriesOf(archive, *location.folder, location.inner);
    if (const auto named = contents.entries.find(location.inner); named != contents.entries.end()) {
      files = {CandidateIn(archive, named->second)};
      files[0].run = run;
      files[0].was_named = true;
    }
    if (files.empty())
      throw Error(fmt::format("{} holds no {}. Check the path.", location.archive, location.inner));
    if (!contents.fault.empty()) {
      files.push_back(archive);
      files.back().run = files[0].run;
      files.back().size = 0;
    }
    std::ranges::move(files, std::back_inserter(entries_));
  }

  // Replaces the archives among the files by their entries.
  void OpenArchives(SolidArchives solid) {
    std::vector<std::vector<Candidate>> inside(found_.size());
    ParallelFor(AvailableCores(), found_.size(), [&](std::size_t index) {
      const Candidate& file = found_[index];
      const std::shared_ptr<PackedFolder> folder = PackedFolder::At(file.path);
      // Entries that were also named must not be read twice, which takes a list.
      if (folder == nullptr ||
          (folder->is_solid() && solid == SolidArchives::kWhole && entries_.empty())) {
        inside[index] = {file};
        return;
      }
      inside[index] = EntriesOf(file, *folder, "");
      if (!folder->List().fault.empty())
        inside[index].push_back(CandidateForFault(file, folder->List()));
    });
    found_.clear();
    std::set<std::string> taken;
    inside.insert(inside.begin(), std::move(entries_));
    for (std::vector<Candidate>& files : inside) {
      for (Candidate& file : files) {
        if (taken.insert(fs::path(file.path).lexically_normal()).second)
          found_.push_back(std::move(file));
      }
    }
  }

  void AddFolder(const fs::path& folder) {
    if (!IsNew(folder)) return;
    std::error_code error;
    std::set<fs::path> entries;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      entries.insert(entry->path());
    }
    if (error)
      warnings_.push_back({folder.string(), fmt::format("{} cannot be listed: {}.", folder.string(),
                                                        error.message())});
    for (const fs::path& entry : entries) {
      if (entry.filename().string().starts_with('.') || entry.filename() == "__MACOSX") continue;
      const fs::file_status status = fs::status(entry, error);
      if (fs::is_directory(status)) {
        AddFolder(entry.lexically_normal());
      } else if (fs::is_regular_file(status) || !fs::exists(status)) {
        AddFile(entry.lexically_normal(), folder.string(), false);
      }
    }
  }

  std::vector<Candidate> Take() {
    FoldCsvSets(found_);
    std::ranges::sort(found_, {},
                      [](const Candidate& file) { return std::tie(file.run, file.path); });
    return std::move(found_);
  }

 private:
  // Links can lead to a file twice, or around in a circle.
  bool IsNew(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    return seen_.insert(error ? path : real).second;
  }

  std::vector<Warning>& warnings_;
  std::vector<Candidate> found_;
  std::vector<Candidate> entries_;  // Of paths that lead into archives.
  std::set<fs::path> seen_;
};

fs::path WithoutTrailingSlash(const fs::path& folder) {
  const fs::path normal = folder.lexically_normal();
  return normal.has_filename() || !normal.has_relative_path() ? normal : normal.parent_path();
}

// One file's own path, or the folder that several share.
std::string NameOfRun(const std::vector<fs::path>& files) {
  if (files.size() == 1)
    return files[0] == "-" ? std::string(kStandardInputName) : files[0].string();
  const fs::path folder = files[0].parent_path();
  const bool shared = std::ranges::all_of(
      files, [&](const fs::path& file) { return file.parent_path() == folder; });
  return !shared ? "(named files)" : folder.empty() ? "." : folder.string();
}

}  // namespace

bool Candidate::IsNamedLikeTrace() const {
  const std::string name = fs::path(path).filename().string();
  return Contains(name, ".trace.json") || name.ends_with(".json.tmp");
}

Candidate CandidateIn(const Candidate& archive, const PackedFolder::Entry& entry) {
  const fs::path path = fs::path(archive.path).lexically_normal() / entry.name;
  return {path.string(), path.parent_path().string(), entry.size, false, archive.changed_at};
}

Candidate CandidateForFault(const Candidate& archive, const PackedFolder::Contents& contents) {
  const auto last = std::ranges::max_element(contents.entries, {},
                                             [](const auto& named) { return named.second.place; });
  const std::string run =
      last == contents.entries.end() ? archive.path : CandidateIn(archive, last->second).run;
  return {archive.path, run, 0, false, archive.changed_at};
}

std::optional<SolidEntry> SolidEntryOf(const Candidate& file) {
  const auto location = PackedFolder::Above(file.path);
  if (!location || !location->folder->is_solid()) return std::nullopt;
  const auto& entries = location->folder->List().entries;
  const auto named = entries.find(location->inner);
  if (named == entries.end()) return std::nullopt;
  return SolidEntry{location->folder, named->second};
}

std::vector<std::vector<std::size_t>> ReadingBatches(const std::vector<Candidate>& files) {
  std::vector<std::vector<std::size_t>> batches;
  std::map<std::shared_ptr<PackedFolder>, std::size_t> batch_of;
  std::vector<std::size_t> places(files.size());
  for (std::size_t index = 0; index < files.size(); ++index) {
    std::size_t batch = batches.size();
    if (const auto solid = SolidEntryOf(files[index])) {
      places[index] = solid->entry.place;
      batch = batch_of.try_emplace(solid->folder, batch).first->second;
    }
    if (batch == batches.size()) batches.emplace_back();
    batches[batch].push_back(index);
  }
  for (std::vector<std::size_t>& batch : batches)
    std::ranges::sort(batch, {}, [&](std::size_t index) { return places[index]; });
  return batches;
}

std::vector<Candidate> FindFiles(const std::vector<std::string>& paths,
                                 std::vector<Warning>& warnings, SolidArchives solid) {
  std::vector<fs::path> named;  // Files and entries.
  std::vector<fs::path> files;
  std::vector<fs::path> folders;
  std::vector<PackedFolder::Location> inner;
  for (const std::string& path : paths) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (const auto location = path == "-" ? std::nullopt : PackedFolder::Above(path)) {
      if (location->inner.empty()) {
        files.emplace_back(location->archive);
        continue;
      }
      inner.push_back(*location);
      if (location->folder->List().entries.contains(location->inner)) named.emplace_back(path);
    } else if (error && path != "-") {
      throw Error(fmt::format("{} cannot be opened: {}. Check the path.", path, error.message()));
    } else if (fs::is_directory(status) && path != "-") {
      folders.emplace_back(path);
    } else {
      files.emplace_back(path);
      if (PackedFolder::At(path) == nullptr) named.emplace_back(path);
    }
  }
  Finder finder(warnings);
  const std::string run = named.empty() ? "" : NameOfRun(named);
  for (const fs::path& file : files) finder.AddFile(file, run, true);
  for (const PackedFolder::Location& location : inner) finder.AddInner(location, run);
  for (const fs::path& folder : folders) finder.AddFolder(WithoutTrailingSlash(folder));
  finder.OpenArchives(solid);
  return finder.Take();
}

}  // namespace stepscope
