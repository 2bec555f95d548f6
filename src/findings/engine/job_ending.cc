#include "findings/engine/job_ending.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "symptoms/last_stacks.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

std::string ListOfWorkers(std::vector<std::string> names, bool are_ranks) {
  constexpr std::size_t kMostNamed = 8;
  if (const std::size_t count = names.size(); count > kMostNamed) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("{} more", count - kMostNamed));
  }
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? fmt::format("{} {}", are_ranks ? "Rank" : "Process", last)
                       : fmt::format("{} {} and {}", are_ranks ? "Ranks" : "Processes",
                                     Join(names, ", "), last);
}

bool EndsBadly(const RunFile& file) {
  const auto& at = file.digest->Get<LastPosition>();
  return at.is_stalled || at.fate >= LastPosition::Fate::kFailed;
}

}  // namespace

// A worker that was restarted has its trouble in an earlier window than its last.
std::vector<const RunFile*> FilesAtTheEnd(const Run& run, const Query& query) {
  std::map<std::size_t, const RunFile*> of_worker;
  const RunFile* troubled = nullptr;
  for (const RunFile& file : run.files) {
    if (!file.ExtentOf(query).Holds(file.digest->steps.back())) continue;
    const RunFile*& known = of_worker[file.worker];
    if (known == nullptr || !EndsBadly(*known)) known = &file;
    if (troubled == nullptr && EndsBadly(file)) troubled = &file;
  }
  std::vector<const RunFile*> files;
  for (const auto& [worker, file] : of_worker) {
    if (file->replica == (troubled == nullptr ? 0 : troubled->replica)) files.push_back(file);
  }
  return files;
}

PartSpecs JobEnding::Parts() {
  return {PartSpec::Of<LastPosition>(), PartSpec::Of<CollectiveLog>(), PartSpec::Of<LastStacks>()};
}

JobEnding::JobEnding(const Run& run, const Query& query) : files(FilesAtTheEnd(run, query)) {
  for (const RunFile* file : files) {
    if (!IsCollectiveDump(file->info())) continue;
    world_size = std::max({world_size, file->info().rank.value_or(-1) + 1,
                           file->digest->Get<CollectiveLog>().least_world_size});
  }
  // A dump that was cut lacks its newest entries, and its rank would seem not to have come.
  std::erase_if(files, [](const RunFile* file) {
    return IsCollectiveDump(file->info()) && file->info().truncated;
  });
  std::vector<std::size_t> failed;
  logs.reserve(files.size());
  for (std::size_t index = 0; index < files.size(); ++index) {
    const TraceInfo& info = files[index]->info();
    logs.push_back({info.rank.value_or(-2 - static_cast<std::int64_t>(index)),
                    &files[index]->digest->Get<CollectiveLog>()});
    world_size = std::max(world_size, info.world_size.value_or(0));
    if (PositionOf(index).fate >= LastPosition::Fate::kFailed) failed.push_back(index);
  }
  standstill = FindStandstill(logs, world_size);
  disagreement = FindDisagreement(logs);
  failures = failed.size();
  if (failed.empty()) return;

  const auto end_of = [&](std::size_t index) {
    return files[index]->Aligned(PositionOf(index).time);
  };
  const std::size_t first = std::ranges::min(failed, {}, end_of);
  // A timeout ends a rank that waits, and whoever kills a job that hangs ends all of them at once.
  constexpr Nanos kAtOnce = 20 * kMillisecond;
  const bool ends_a_hang = std::ranges::any_of(failed, [&](std::size_t index) {
    const LastPosition& at = PositionOf(index);
    const bool dies_with_it = at.fate == LastPosition::Fate::kDied &&
                              PositionOf(first).fate == at.fate &&
                              end_of(index) - end_of(first) < kAtOnce;
    return standstill.is_waiting[index] && (at.is_stalled || at.has_timed_out) &&
           (index == first || dies_with_it);
  });
  if (!ends_a_hang) first_crash = files[first];
}

std::string JobEnding::Names(const std::vector<std::size_t>& indices) const {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const std::size_t index : indices) {
    const TraceInfo& info = files[index]->info();
    names.push_back(info.rank ? std::to_string(*info.rank) : info.process);
  }
  return ListOfWorkers(std::move(names), files[indices[0]]->info().rank.has_value());
}

Finding JobEnding::FindingAt(std::size_t index, std::size_t ranks) const {
  const TraceInfo& info = files[index]->info();
  return {{files[index], &files[index]->digest->steps.back()},
          IsCollectiveDump(info) ? info.span : PositionOf(index).step,
          ranks};
}

std::string NameRanks(const std::vector<std::int64_t>& ranks) {
  std::vector<std::string> names;
  names.reserve(ranks.size());
  for (const std::int64_t rank : ranks) names.push_back(std::to_string(rank));
  return ListOfWorkers(std::move(names), true);
}

}  // namespace stepscope
