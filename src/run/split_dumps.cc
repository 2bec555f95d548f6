#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "run/form_runs.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

// The file's name without its rank.
std::string DumpSeries(const TraceInfo& info) {
  std::string name = std::filesystem::path(info.file).filename().string();
  if (!info.rank) return name;
  const std::string rank = std::to_string(*info.rank);
  std::size_t at = name.rfind(rank);
  if (at == std::string::npos) return name;
  const std::size_t end = at + rank.size();
  while (at > 0 && name[at - 1] == '0') --at;
  return name.replace(at, end - at, "*");
}

// One without entries has no time, and is given another's.
void DateEmptyDumps(std::vector<DigestPtr>& dumps) {
  const auto start = [](const DigestPtr& digest) { return digest->info.Wall().start; };
  const Nanos latest = start(std::ranges::max(dumps, {}, start));
  for (DigestPtr& digest : dumps) {
    if (!digest->info.backend.empty()) continue;
    auto dated = std::make_shared<Digest>(*digest);
    dated->info.base_time += latest - start(digest);
    digest = std::move(dated);
  }
}

}  // namespace

std::vector<Folder> TakeDumps(std::vector<Folder>& folders) {
  std::vector<Folder> sets;
  for (Folder& folder : folders) {
    std::map<std::string, std::vector<DigestPtr>> series;
    std::erase_if(folder.digests, [&](const DigestPtr& digest) {
      if (!IsCollectiveDump(digest->info)) return false;
      series[DumpSeries(digest->info)].push_back(digest);
      return true;
    });
    // Names may differ by host. A rank's second dump begins another set.
    const std::size_t first = sets.size();
    std::vector<std::set<std::int64_t>> ranks;
    for (const auto& [name, dumps] : series) {
      std::size_t place = 0;
      const auto is_taken = [&](const DigestPtr& digest) {
        return ranks[place].contains(digest->info.rank.value_or(-1));
      };
      while (place < ranks.size() && std::ranges::any_of(dumps, is_taken)) ++place;
      if (place == ranks.size()) {
        ranks.emplace_back();
        sets.push_back({fmt::format("{} ({})", folder.name, name), {}, folder.defects});
      }
      for (const DigestPtr& digest : dumps) {
        if (const auto rank = digest->info.rank) ranks[place].insert(*rank);
        sets[first + place].digests.push_back(digest);
      }
    }
    for (std::size_t set = first; set < sets.size(); ++set) DateEmptyDumps(sets[set].digests);
    if (ranks.empty() || !folder.digests.empty()) continue;
    sets[first].name = folder.name;
    folder.defects.clear();
  }
  return sets;
}

}  // namespace stepscope
