#include "analysis/workspace.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "analysis/summary.h"
#include "read/read_trace.h"

namespace stepscope {
namespace {

// With the timeline's index, which most open traces come to have.
std::size_t BytesOf(const OpenTrace& open) {
  constexpr std::size_t kPerEvent = 80;
  constexpr std::size_t kPerForm = 400;
  return open.trace.size() * kPerEvent + open.trace.forms.size() * kPerForm;
}

std::string NameOf(const Candidate& file) {
  return file.path == "-" ? std::string(kStandardInputName) : file.path;
}

}  // namespace

Workspace::Workspace(std::unique_ptr<Store> store, const Query& settings, ReadOptions options,
                     std::size_t budget_bytes)
    : store_(std::move(store)),
      settings_{.step_marker = settings.step_marker,
                .gpu = settings.gpu,
                .peak_flops = settings.peak_flops,
                .peak_bandwidth = settings.peak_bandwidth},
      options_(options),
      traces_(budget_bytes, BytesOf) {}

std::size_t Workspace::DefaultBudget() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE));
}

std::shared_ptr<const Workspace::Snapshot> Workspace::snapshot() const {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

void Workspace::Refresh(Progress* progress) {
  const std::lock_guard refreshing(refreshing_);
  std::vector<std::string> warnings;
  const std::vector<Candidate> found = store_->List(warnings);
  std::vector<Candidate> changed;
  for (const Candidate& file : found) {
    const auto known = files_.find(NameOf(file));
    if (known == files_.end() || (known->second.candidate != file && file.path != "-"))
      changed.push_back(file);
  }
  if (changed.empty() && found.size() == files_.size()) return;

  const std::vector<const TableSpec*> tables = SummaryTables();
  std::vector<Outcome> fresh(changed.size());
  ForEachFile(changed, {.threads = options_.threads, .progress = progress},
              [&](std::size_t index, const ReadOptions& options) {
                try {
                  fresh[index] = OutcomeOf(changed[index], [&] {
                    return MakeDigest(Open(changed[index], options)->trace, settings_, tables,
                                      options.threads);
                  });
                } catch (const Error& error) {
                  fresh[index].failure = error.what();
                }
              });

  // A log that grows beside the traces must not make the viewer start over.
  const auto matters = [](const Outcome& outcome) {
    return outcome.digest || !outcome.failure.empty();
  };
  bool has_news = std::ranges::any_of(fresh, matters) || snapshot()->version == 0;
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

  std::map<std::string, File> files;
  for (std::size_t index = 0; index < changed.size(); ++index)
    files[NameOf(changed[index])] = {changed[index], std::move(fresh[index])};
  std::vector<Outcome> outcomes;
  outcomes.reserve(found.size());
  for (const Candidate& file : found) {
    if (!files.contains(NameOf(file))) files[NameOf(file)] = files_.at(NameOf(file));
    outcomes.push_back(files[NameOf(file)].outcome);
  }
  auto next = std::make_shared<Snapshot>(
      Snapshot{Assemble(found, std::move(outcomes), std::move(warnings)), snapshot()->version + 1});
  const std::lock_guard lock(mutex_);
  files_ = std::move(files);
  snapshot_ = std::move(next);
}

Candidate Workspace::CandidateOf(const Digest& digest) const {
  const std::lock_guard lock(mutex_);
  const auto file = files_.find(digest.info.file);
  if (file == files_.end()) throw Error(fmt::format("{} is gone.", digest.info.file));
  return file->second.candidate;
}

std::shared_ptr<const OpenTrace> Workspace::Open(const Digest& digest) {
  return Open(CandidateOf(digest), options_);
}

std::shared_ptr<const OpenTrace> Workspace::Open(const Candidate& file,
                                                 const ReadOptions& options) {
  const auto read = [&] {
    return std::make_shared<const OpenTrace>(store_->Read(file.path, options), settings_,
                                             options.threads);
  };
  if (file.path != "-")
    return traces_.Get(fmt::format("{} {} {}", file.size, file.changed_at, file.path), read);
  if (standard_input_ == nullptr) standard_input_ = read();
  return standard_input_;
}

Run Workspace::Prepare(const Run& run, std::span<const TableSpec* const> tables, const Query& query,
                       Progress* progress) {
  const bool is_narrowed = !query.steps.is_all() || query.within || query.memory_at;
  const bool is_grouped = std::ranges::any_of(
      query.group_by, [](const std::string& by) { return by != "rank" && by != "name"; });
  const bool is_digested = std::ranges::all_of(tables, [&](const TableSpec* table) {
    return table->gather == nullptr || (!is_grouped && run.digests[0].parts.contains(table->name));
  });
  const bool compares_ranks =
      std::ranges::any_of(tables, [](const TableSpec* table) { return table->gather == nullptr; });
  std::vector<Digest> digests;
  std::vector<Candidate> files;
  std::vector<std::size_t> places;
  for (const Digest& digest : run.digests) {
    const Candidate file = CandidateOf(digest);
    {
      const std::lock_guard lock(mutex_);
      digests.push_back(files_.at(digest.info.file).outcome.digest.value_or(digest));
    }
    if (digest.IsChosen(query) ? is_narrowed || !is_digested : is_narrowed && compares_ranks) {
      files.push_back(file);
      places.push_back(digests.size() - 1);
    }
  }

  ForEachFile(files, {.threads = options_.threads, .progress = progress},
              [&](std::size_t index, const ReadOptions& options) {
                const Nanos shift = run.Aligned(run.digests[places[index]], 0);
                Query own = query;
                if (own.within) own.within = {own.within->start - shift, own.within->end - shift};
                if (own.memory_at) *own.memory_at -= shift;
                digests[places[index]] =
                    MakeDigest(Open(files[index], options)->trace, own, tables, options.threads);
              });
  return {run.name, std::move(digests)};
}

Loaded Workspace::Load(const Query& query, std::span<const TableSpec* const> tables,
                       Progress* progress) {
  const auto current = snapshot();
  Loaded loaded{{}, current->warnings, current->lost_files};
  for (const Run& run : current->runs) loaded.runs.push_back(Prepare(run, tables, query, progress));
  CheckLoaded(loaded, store_->paths(), query);
  return loaded;
}

void Workspace::CheckNotInputs(const std::vector<std::string>& paths) const {
  std::error_code ignored;
  std::set<std::filesystem::path> inputs;
  const auto current = snapshot();
  for (const Run& run : current->runs) {
    for (const Digest& digest : run.digests)
      inputs.insert(std::filesystem::weakly_canonical(digest.info.file, ignored));
  }
  for (const std::string& path : paths) {
    if (inputs.contains(std::filesystem::weakly_canonical(path, ignored)))
      throw Error(
          fmt::format("{} is one of the traces being read. Choose another --output.", path));
  }
}

}  // namespace stepscope
