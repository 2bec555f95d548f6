#include "run/step_logs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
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

// The recorder's sub-folders, which all ranks share, so each is listed once.
class SavedFolders {
 public:
  SavedTraces Of(const std::filesystem::path& folder, const StepLog& log) {
    const std::string rank = log.head.rank ? fmt::format("rank{}_", *log.head.rank) : "";
    SavedTraces traces;
    for (const SavedSteps& saved : log.saved) {
      if (saved.folder.starts_with('/') || Contains(saved.folder, "..")) continue;
      const PathsByProcess& paths = List(folder / saved.folder);
      for (auto [own, end] = paths.equal_range(std::to_string(log.head.pid)); own != end; ++own) {
        if (std::filesystem::path(own->second).filename().string().starts_with(rank))
          traces.paths.emplace_back(saved, own->second);
      }
    }
    return traces;
  }

 private:
  using PathsByProcess = std::multimap<std::string, std::string>;

  // A name has its process between an underscore and a dot, and a host's name may have both too.
  const PathsByProcess& List(const std::filesystem::path& folder) {
    const auto [listed, is_new] = listed_.try_emplace(folder);
    if (!is_new) return listed->second;
    for (const std::string& path : RegularFilesIn(folder)) {
      const std::string name = std::filesystem::path(path).filename();
      for (const std::string_view part : Split(name, '_')) {
        if (Contains(part, ".")) listed->second.emplace(part.substr(0, part.find('.')), path);
      }
    }
    return listed->second;
  }

  std::map<std::filesystem::path, PathsByProcess> listed_;
};

}  // namespace

// A job that is started again in a container has the same process id.
bool IsTraceOfLog(const TraceInfo& info, const StepLog& log) {
  constexpr Nanos kLag = 10 * kSecond;
  return info.process == std::to_string(log.head.pid) &&
         (info.host.empty() || info.host == log.head.host) &&
         info.Wall().end >= log.rows.front().start &&
         info.Wall().start <= log.rows.back().start + log.rows.back().total + kLag;
}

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
  std::map<std::string, std::vector<const RunFile*>> of_process;
  for (const RunFile& file : run.files) {
    folders.insert(std::filesystem::path(file.info().file).parent_path());
    of_process[file.info().process].push_back(&file);
  }
  SavedFolders saved_folders;
  if (run.files.empty()) folders.insert(run.name);
  for (const std::string& folder : folders) {
    for (const std::string& path : RegularFilesIn(folder)) {
      if (!path.ends_with(kStepLogEnding)) continue;
      OfProcess process{ReadStepLog(path).log};
      if (process.log.rows.empty()) continue;
      for (const RunFile* file : of_process[std::to_string(process.log.head.pid)]) {
        if (IsTraceOfLog(file->info(), process.log)) process.files.push_back(file);
      }
      if (process.files.empty() && run.name != (folder.empty() ? "." : folder)) continue;
      process.saved = saved_folders.Of(folder, process.log);
      all.push_back(std::move(process));
    }
  }
  std::ranges::stable_sort(all, {}, [](const OfProcess& process) {
    return std::pair(process.log.head.rank, process.log.rows[0].start);
  });
}

std::string_view SavedTraces::Holding(const LoggedSteps& steps) const {
  for (const auto& [saved, path] : paths) {
    if (steps.first <= saved.last && saved.first <= steps.last() &&
        steps.start + steps.total > saved.from)
      return path;
  }
  return {};
}

}  // namespace stepscope
