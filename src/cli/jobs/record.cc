#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/jobs/commands.h"
#include "findings/diagnosis.h"
#include "read/find_files.h"
#include "tables/catalogue.h"
#include "workspace/load.h"

namespace stepscope {
namespace {

// Only a warning, since a job that is started again, or on several hosts, may mean it.
void WarnOfEarlierTraces(const std::string& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (Candidate{entry->path()}.IsNamedLikeTrace())
      return Complain("warning",
                      fmt::format("{} already holds traces, and will be read as one run with the "
                                  "new ones. To compare two runs, give each its own --output.",
                                  folder));
  }
}

std::optional<TopFinding> TopFindingOf(const std::vector<std::string>& paths) {
  const TableSpec* table = &FindTable("findings");
  const Query query;
  const Loaded loaded = Load(paths, query, {&table, 1}, {.threads = 1});
  const std::vector<Finding> findings = Diagnose(loaded.runs.front(), query);
  if (findings.empty()) return std::nullopt;
  const Finding& top = findings.front();
  return TopFinding{std::string(top.kind->name), top.step.file->info().rank,
                    top.lost ? std::optional(top.Share()) : std::nullopt};
}

}  // namespace

ExitCode RunRecord(RecordOptions options) {
  options.metrics.diagnose = TopFindingOf;
  WarnOfEarlierTraces(options.collector.folder);
  const Say say = [](const std::string& message) { Complain("record", message); };
  Front front;
  if (const std::optional<int> code = front.Split(kDumpSignal, say))
    return static_cast<ExitCode>(*code);
  const Recorded recorded = RecordJob(options, front, say);
  // Whoever killed the front waits for no summary.
  if (!front.is_alive()) return kDone;
  front.AllowInterruption();
  try {
    if (!recorded.files.empty()) RunSummary({.paths = recorded.files});
    if (recorded.device_folder) {
      FlushOutput();
      Complain("record", "The steps that PyTorch's profiler traced follow, as a run of their own.");
      Print("\n");
      RunSummary({.paths = {*recorded.device_folder}});
    }
    FlushOutput();
  } catch (const std::exception& error) {
    Complain("warning", error.what());  // The exit code stays the job's.
  }
  return static_cast<ExitCode>(recorded.exit_code);
}

}  // namespace stepscope
