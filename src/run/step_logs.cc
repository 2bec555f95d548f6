#include "run/step_logs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/text.h"

namespace stepscope {
namespace {

// None if it is no folder on this machine.
std::set<std::string> RegularFilesIn(const std::filesystem::path& folder) {
  std::set<std::string> paths;
  std::error_code error, ignored;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->is_regular_file(ignored))
      paths.insert((folder / entry->path().filename()).lexically_normal());
  }
  return paths;
}

// A job that is started again in a container has the same process id.
bool IsTraceOfLog(const TraceInfo& info, const StepLog& log) {
  constexpr Nanos kLag = 10 * kSecond;
  return info.process == std::to_string(log.head.pid) &&
         (info.host.empty() || info.host == log.head.host) &&
         info.Wall().end >= log.rows.front().start &&
         info.Wall().start <= log.rows.back().start + log.rows.back().total + kLag;
}

}  // namespace

ParsedStepLog ReadStepLog(const std::string& path) {
  constexpr std::uintmax_t kLargest = 64 << 20;  // Far more than the recorder writes.
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return {{}, "cannot be opened."};
  std::string bytes(std::min<std::uintmax_t>(file.tellg(), kLargest), '\0');
  file.seekg(0).read(bytes.data(), std::ssize(bytes));
  bytes.resize(file.gcount());
  return ParseStepLog(bytes);
}

StepLogs::StepLogs(const Run& run) {
  std::set<std::string> folders;
  for (const RunFile& file : run.files)
    folders.insert(std::filesystem::path(file.info().file).parent_path());
  if (run.files.empty()) folders.insert(run.name);
  for (const std::string& folder : folders) {
    for (const std::string& path : RegularFilesIn(folder)) {
      if (!path.ends_with(kStepLogEnding)) continue;
      OfProcess process{folder, ReadStepLog(path).log};
      if (process.log.rows.empty()) continue;
      for (const RunFile& file : run.files) {
        if (IsTraceOfLog(file.info(), process.log)) process.files.push_back(&file);
      }
      if (!process.files.empty() || run.name == (folder.empty() ? "." : folder))
        all.push_back(std::move(process));
    }
  }
  std::ranges::stable_sort(all, {}, [](const OfProcess& process) {
    return std::pair(process.log.head.rank, process.log.rows[0].start);
  });
}

SavedTraces::SavedTraces(const StepLogs::OfProcess& process) {
  const std::string own = fmt::format("_{}.", process.log.head.pid);
  const std::string rank =
      process.log.head.rank ? fmt::format("rank{}_", *process.log.head.rank) : "";
  for (const SavedSteps& saved : process.log.saved) {
    if (saved.folder.starts_with('/') || Contains(saved.folder, "..")) continue;
    for (const std::string& path :
         RegularFilesIn(std::filesystem::path(process.folder) / saved.folder)) {
      const std::string name = std::filesystem::path(path).filename();
      if (name.starts_with(rank) && Contains(name, own)) paths_.emplace_back(saved, path);
    }
  }
}

std::string_view SavedTraces::Holding(const LoggedSteps& steps) const {
  for (const auto& [saved, path] : paths_) {
    if (steps.first <= saved.last && saved.first <= steps.last() &&
        steps.start + steps.total > saved.from)
      return path;
  }
  return {};
}

}  // namespace stepscope
