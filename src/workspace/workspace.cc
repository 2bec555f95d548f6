#include "workspace/workspace.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <set>
#include <utility>

#include "base/text.h"
#include "read/read_trace.h"
#include "tables/catalogue.h"
#include "trace/step_log.h"
#include "workspace/capture_files.h"
#include "workspace/histories.h"
#include "workspace/summary.h"

namespace stepscope {
namespace {

// With the timeline's index, which most open traces come to have.
std::size_t BytesOf(const std::deque<OpenTrace>& file) {
  constexpr std::size_t kPerEvent = 80;
  constexpr std::size_t kPerForm = 400;
  std::size_t bytes = 0;
  for (const OpenTrace& open : file)
    bytes += open.trace.size() * kPerEvent + open.trace.forms.size() * kPerForm;
  return bytes;
}

// The run's matches would not fit another trace.
const OpenTrace& TraceOf(const std::deque<OpenTrace>& open, const RunFile& file) {
  const std::size_t place = file.info().place_in_file;
  if (place >= open.size() || open[place].trace.info.counts != file.info().counts ||
      open[place].trace.info.span != file.info().span)
    throw Error(fmt::format("{} has changed since it was read. Open it again.", file.info().file));
  return open[place];
}

// The parts of these two tables cover the whole trace, whatever is chosen.
bool PartsHeedQuery(const TableSpec* table) {
  return (table->gather != nullptr || !table->needs.empty()) &&
         !IsAnyOf(table->name, {"collectives", "stages"});
}

std::string NameOf(const Candidate& file) {
  return file.path == "-" ? std::string(kStandardInputName) : file.path;
}

}  // namespace

Workspace::Workspace(std::unique_ptr<Store> store, Settings settings, ReadOptions options,
                     std::size_t budget_bytes)
    : store_(std::move(store)),
      settings_(std::move(settings)),
      options_(options),
      traces_(budget_bytes, BytesOf),
      library_(
          std::make_shared<CaptureLibrary>([this](const std::string& path, const ReadOptions& own) {
            return store_->Read(path, own);
          })) {}

std::size_t Workspace::DefaultBudget() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE));
}

std::shared_ptr<const Workspace::Snapshot> Workspace::snapshot() const {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

void Workspace::DigestAll(const std::vector<File*>& files, Progress* progress) {
  std::vector<const TableSpec*> tables = UsualTables();
  // It adds nothing to the digest of a trace, and would otherwise have every rank read again.
  tables.push_back(&FindTable("collectives"));
  const PartSpecs parts = PartsFor(tables);
  std::vector<Candidate> candidates;
  candidates.reserve(files.size());
  for (const File* file : files) candidates.push_back(file->candidate);
  ForEachFile(candidates, {.threads = options_.threads, .progress = progress},
              [&](std::size_t index, const ReadOptions& options) {
                File& file = *files[index];
                try {
                  file.outcome = OutcomeOf(file.candidate, [&] {
                    const auto traces = Open(file, options);
                    std::vector<DigestPtr> digests;
                    for (const OpenTrace& open : *traces)
                      digests.push_back(
                          MakeDigest(open.trace, {.settings = settings_}, parts, options.threads));
                    return digests;
                  });
                } catch (const UnreadableTrace& error) {
                  file.outcome = {.failure = error.what(), .is_foreign = error.is_foreign()};
                } catch (const Error& error) {
                  file.outcome = {.failure = error.what()};
                }
              });
}

void Workspace::Refresh(Progress* progress) {
  const std::lock_guard refreshing(refreshing_);
  std::vector<Warning> warnings;
  const std::vector<Candidate> found = store_->List(warnings);
  std::vector<Candidate> changed;
  for (const Candidate& file : found) {
    const auto known = files_.find(NameOf(file));
    if (known == files_.end() || (known->second.candidate != file && file.path != "-"))
      changed.push_back(file);
  }
  if (changed.empty() && found.size() == files_.size()) return;

  std::map<std::string, File> files;
  std::vector<File*> fresh;
  fresh.reserve(changed.size());
  for (const Candidate& file : changed) fresh.push_back(&(files[NameOf(file)] = {file}));
  DigestAll(fresh, progress);

  // A log that grows beside the traces must not make the viewer start over.
  const auto matters = [](const Outcome& outcome) {
    return !outcome.digests.empty() || !outcome.failure.empty();
  };
  bool has_news = std::ranges::any_of(fresh, matters, &File::outcome) || snapshot()->version == 0;
  std::set<std::string> unchanged;
  for (const Candidate& file : found) unchanged.insert(NameOf(file));
  for (const Candidate& file : changed) unchanged.erase(NameOf(file));
  for (const auto& [name, file] : files_)
    has_news = has_news || (matters(file.outcome) && !unchanged.contains(name));
  if (!has_news) {
    const std::lock_guard lock(mutex_);
    std::erase_if(files_, [&](const auto& entry) { return !unchanged.contains(entry.first); });
    for (const Candidate& file : changed) files_[NameOf(file)] = {file, {}};
    return;
  }

  std::vector<Outcome> outcomes;
  outcomes.reserve(found.size());
  for (const Candidate& file : found) {
    if (!files.contains(NameOf(file))) files[NameOf(file)] = files_.at(NameOf(file));
    outcomes.push_back(files[NameOf(file)].outcome);
  }
  auto captures = FindCaptureFiles(found, outcomes);
  std::vector<File*> relinked;
  for (std::size_t index = 0; index < found.size(); ++index) {
    File& file = files[NameOf(found[index])];
    if (std::exchange(file.captures, captures[index]) != captures[index]) relinked.push_back(&file);
  }
  DigestAll(relinked, progress);
  for (std::size_t index = 0; index < found.size(); ++index)
    outcomes[index] = files[NameOf(found[index])].outcome;
  auto next = std::make_shared<Snapshot>(
      Snapshot{Assemble(found, std::move(outcomes), std::move(warnings)), snapshot()->version + 1});
  const std::lock_guard lock(mutex_);
  files_ = std::move(files);
  snapshot_ = std::move(next);
}

Candidate Workspace::CandidateOf(const RunFile& file) const { return FileOf(file).candidate; }

std::vector<Candidate> Workspace::StepLogFiles() const {
  std::vector<Candidate> logs;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, file] : files_) {
    if (name.ends_with(kStepLogEnding)) logs.push_back(file.candidate);
  }
  return logs;
}

Workspace::File Workspace::FileOf(const RunFile& file) const {
  const std::lock_guard lock(mutex_);
  const auto known = files_.find(file.info().file);
  if (known == files_.end()) throw Error(fmt::format("{} is gone.", file.info().file));
  return known->second;
}

std::shared_ptr<const OpenTrace> Workspace::Open(const RunFile& file) {
  const auto open = Open(FileOf(file), options_);
  return {open, &TraceOf(*open, file)};
}

std::shared_ptr<const Workspace::OpenFile> Workspace::Open(const File& file,
                                                           const ReadOptions& options) {
  const auto read = [&] {
    auto open = std::make_shared<OpenFile>();
    for (Trace& trace : library_->ReadLinked(file.candidate, file.captures, options))
      open->emplace_back(std::move(trace), settings_, options.threads);
    return open;
  };
  std::string version = VersionOf(file.candidate);
  for (const Candidate& capture : file.captures) version += '\n' + VersionOf(capture);
  if (file.candidate.path != "-") return traces_.Get(version, read);
  if (standard_input_ == nullptr) standard_input_ = read();
  return standard_input_;
}

Run Workspace::Prepare(const Run& run, std::span<const TableSpec* const> tables, const Query& query,
                       Progress* progress) {
  const PartSpecs parts = PartsFor(tables);
  const bool changes_parts = std::ranges::any_of(tables, PartsHeedQuery) &&
                             (!query.extent.is_all() || query.rows.memory_at ||
                              std::ranges::any_of(query.rows.group_by, [](const std::string& by) {
                                return by != "rank" && by != "name";
                              }));
  const bool compares_ranks = std::ranges::any_of(
      tables, [](const TableSpec* table) { return table->rows == Rows::kPerRun; });

  Run prepared = run;
  std::vector<RunFile*> stale;
  std::vector<Candidate> candidates;
  for (RunFile& file : prepared.files) {
    const bool lacks_parts = std::ranges::any_of(
        parts, [&](const PartSpec& part) { return !file.digest->parts.contains(part.name); });
    if (file.IsChosen(query) ? lacks_parts || changes_parts : lacks_parts && compares_ranks) {
      stale.push_back(&file);
      candidates.push_back(CandidateOf(file));
    }
  }
  ForEachFile(candidates, {.threads = options_.threads, .progress = progress},
              [&](std::size_t index, const ReadOptions& options) {
                RunFile& file = *stale[index];
                const auto open = Open(FileOf(file), options);
                file.digest = MakeDigest(TraceOf(*open, file).trace,
                                         query.OnOwnClock(file.Aligned(0)), parts, options.threads);
              });
  return prepared;
}

Loaded Workspace::Load(const Query& query, std::span<const TableSpec* const> tables,
                       Progress* progress) {
  const auto current = snapshot();
  Loaded loaded{{}, current->warnings};
  for (const Run& run : current->runs) loaded.runs.push_back(Prepare(run, tables, query, progress));
  std::vector<Candidate> files;
  {
    const std::lock_guard lock(mutex_);
    files.reserve(files_.size());
    for (const auto& [name, file] : files_) files.push_back(file.candidate);
  }
  if (!AddHistories(files, tables, loaded)) CheckLoaded(loaded, store_->paths(), query);
  return loaded;
}

void Workspace::CheckNotInputs(const std::vector<std::string>& paths) const {
  std::error_code ignored;
  std::set<std::filesystem::path> inputs;
  const auto current = snapshot();
  for (const Run& run : current->runs) {
    for (const RunFile& file : run.files) {
      const auto packed = PackedFolder::Above(file.info().file);
      inputs.insert(
          std::filesystem::weakly_canonical(packed ? packed->archive : file.info().file, ignored));
    }
  }
  // The trace of a capture is read too, but is in no run.
  std::unique_lock lock(mutex_);
  for (const auto& [name, file] : files_) {
    if (!file.outcome.digests.empty())
      inputs.insert(std::filesystem::weakly_canonical(name, ignored));
  }
  lock.unlock();
  for (const std::string& path : paths) {
    if (inputs.contains(std::filesystem::weakly_canonical(path, ignored)))
      throw Error(fmt::format("{} is one of the traces being read.", path),
                  {"Choose another {}.", {{"output"}}});
  }
}

}  // namespace stepscope
