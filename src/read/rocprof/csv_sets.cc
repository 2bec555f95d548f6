#include "read/rocprof/csv_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>

namespace stepscope {
namespace {

// The first of these that a set has stands for it.
constexpr std::string_view kCsvDomains[] = {
    "kernel_trace", "hip_api_trace", "marker_api_trace", "memory_copy_trace", "rccl_api_trace",
    "regions_trace", "region_trace", "agent_info",
    // Not read.
    "hsa_api_trace", "scratch_memory_trace", "memory_allocation_trace", "counter_collection",
    "counter_collection_trace", "domain_stats", "kernel_stats", "hip_api_stats", "hip_stats",
    "hsa_api_stats", "hsa_stats", "marker_api_stats", "marker_stats", "memory_copy_stats",
    "rccl_api_stats", "scratch_memory_stats", "memory_allocation_stats"};
constexpr std::size_t kCsvDomainsRead = 8;
constexpr std::string_view kCsvEndings[] = {".csv", ".csv.gz", ".csv.zst"};

struct CsvMember {
  std::string prefix;  // With the folder.
  std::size_t domain;
};

std::optional<CsvMember> CsvMemberAt(std::string_view path) {
  for (const std::string_view ending : kCsvEndings) {
    if (!path.ends_with(ending)) continue;
    const std::string_view stem = path.substr(0, path.size() - ending.size());
    for (std::size_t domain = 0; domain < std::size(kCsvDomains); ++domain) {
      if (stem.ends_with(kCsvDomains[domain]))
        return CsvMember{std::string(stem.substr(0, stem.size() - kCsvDomains[domain].size())),
                         domain};
    }
  }
  return std::nullopt;
}

bool CsvFileExists(const std::string& path) {
  if (const auto location = PackedFolder::Above(path))
    return location->folder->List().entries.contains(location->inner);
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

bool IsOfCsvSet(std::string_view path) { return CsvMemberAt(path).has_value(); }

std::vector<std::string> CsvSetOf(const std::string& path) {
  std::vector<std::string> paths = {path};
  const std::optional<CsvMember> member = CsvMemberAt(path);
  for (std::size_t domain = 0; member && domain < kCsvDomainsRead; ++domain) {
    if (domain == member->domain) continue;
    for (const std::string_view ending : kCsvEndings) {
      std::string other = fmt::format("{}{}{}", member->prefix, kCsvDomains[domain], ending);
      if (!CsvFileExists(other)) continue;
      paths.push_back(std::move(other));
      break;
    }
  }
  return paths;
}

void FoldCsvSets(std::vector<Candidate>& files) {
  std::vector<Candidate> kept;
  std::map<std::string, std::pair<std::size_t, std::size_t>> sets;  // Place and domain, by prefix.
  for (Candidate& file : files) {
    const auto member = CsvMemberAt(std::filesystem::path(file.path).lexically_normal().string());
    if (!member || sets.try_emplace(member->prefix, kept.size(), member->domain).second) {
      kept.push_back(std::move(file));
      continue;
    }
    auto& [place, domain] = sets[member->prefix];
    Candidate& set = kept[place];
    if (member->domain < domain) {
      set.path = file.path;
      domain = member->domain;
    }
    set.size += file.size;
    set.was_named = set.was_named || file.was_named;
    set.changed_at = std::max(set.changed_at, file.changed_at);
  }
  files = std::move(kept);
}

}  // namespace stepscope
