#include "workspace/histories.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "run/step_logs.h"

namespace stepscope {

bool AddHistories(std::span<const Candidate> files, std::span<const TableSpec* const> tables,
                  Loaded& loaded) {
  if (std::ranges::count(tables, "history", &TableSpec::name) == 0) return false;
  std::set<std::filesystem::path> traced;
  for (const Run& run : loaded.runs) {
    for (const RunFile& file : run.files)
      traced.insert(std::filesystem::path(file.info().file).parent_path());
  }
  bool has_any = false;
  for (const Candidate& file : files) {
    if (!file.path.ends_with(kStepLogEnding)) continue;
    const ParsedStepLog parsed =
        PackedFolder::Above(file.path)
            ? ParsedStepLog{{}, "is in an archive. Unpack it to read the history."}
            : ReadStepLog(file.path);
    if (!parsed.fault.empty())
      loaded.warnings.push_back({file.path, file.path + ' ' + parsed.fault});
    if (parsed.log.rows.empty() || tables.size() > 1) continue;
    has_any = true;
    if (traced.insert(std::filesystem::path(file.path).parent_path()).second)
      loaded.runs.emplace_back(file.run, std::vector<DigestPtr>());
  }
  std::ranges::stable_sort(loaded.runs, {}, &Run::name);
  return has_any;
}

}  // namespace stepscope
