#include "read/nsight/nsight_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "read/model/passes.h"
#include "read/nsight/nsight_export.h"
#include "read/shell_word.h"

namespace stepscope {
namespace {

bool IsNsightExport(SqliteDatabase& database) {
  return database.Has("StringIds") &&
         std::ranges::any_of(Words{"CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME",
                                   "NVTX_EVENTS", "META_DATA_EXPORT", "EXPORT_META_DATA"},
                             [&](std::string_view table) { return database.Has(table); });
}

// A launcher or a data loader's worker would count as a rank that does nothing.
void LeaveOutNsightHelpers(NsightExport& file) {
  auto& processes = file.processes();
  const auto is_helper = [](const auto& entry) { return entry.second.device_of_context.empty(); };
  if (std::ranges::all_of(processes, is_helper)) return;
  const auto helpers = static_cast<std::int64_t>(std::erase_if(processes, is_helper));
  Report(processes.begin()->second.trace, "helper_process", helpers,
         fmt::format("Left out {} that ran nothing on a GPU.", Counted(helpers, "process")));
}

// The model's advice is about torch.profiler.
void AdviseOnNsight(Trace& trace) {
  for (Defect& defect : trace.info.defects) {
    if (defect.kind == "no_operators") {
      defect.message =
          "The report has device work but no operators, so only NVTX ranges say what launched it. "
          "Run the job under torch.autograd.profiler.emit_nvtx(), with `nsys profile "
          "--trace=cuda,nvtx`.";
    }
  }
}

Trace BareTraceOf(NsightProcess& process, const std::string& fault) {
  Trace trace = std::move(process.trace);
  trace.info.truncated = !fault.empty();
  Report(trace, "truncated", fault.empty() ? 0 : 1,
         fmt::format("The file is damaged: {}. Each table was read as far as it goes, so any kind "
                     "of event may be missing. Copy or export it again.",
                     fault));
  Report(trace, "whole_graphs", process.whole_graphs,
         fmt::format("Found {} timed as a whole. Each counts as one kernel of computation, "
                     "whatever copies, collectives and gaps it holds. To see inside, record with "
                     "`nsys profile --cuda-graph-trace=node`.",
                     Counted(process.whole_graphs, "graph replay")));

  return trace;
}

std::vector<Trace> ReadNsightExport(SqliteDatabase& database, FileReading& reading) {
  NsightExport file(database, reading);
  ReadNvtxRanges(file);
  ReadNsightCalls(file);
  ReadNsightWork(file);
  ReadNsightSyncs(file);
  if (file.processes().empty()) {
    if (!database.fault().empty())
      throw Error(fmt::format("is a damaged export of Nsight Systems: {}. Copy or export it again.",
                              database.fault()));
    throw Error(
        "is an export of Nsight Systems without CUDA's or NVTX's events. Record with `nsys profile "
        "--trace=cuda,nvtx`, and check that the capture range is reached.");
  }
  LeaveOutNsightHelpers(file);
  ReadNsightOverhead(file);
  ReadNsightSetting(file);

  std::vector<Trace> traces;
  std::vector<std::string> names;
  for (auto& [id, process] : file.processes()) {
    process.trace.info.file = reading.name;
    traces.push_back(BareTraceOf(process, database.fault()));
    names.push_back(process.name);
  }
  reading.finish = [names = std::move(names), threads = reading.options.threads](Trace& trace) {
    BuildModel(trace, threads);
    if (trace.info.process.empty()) trace.info.process = names[trace.info.place_in_file];
    AdviseOnNsight(trace);
  };
  return traces;
}

bool IsNsightReport(std::string_view head) {
  return head.starts_with("NVIDIA Tegra Profiler Report");
}

std::vector<Trace> RefuseNsightReport(FileReading& reading) {
  const bool is_plain = !reading.disk_path.empty() && reading.source.HasRandomAccess();
  const std::string report = is_plain ? reading.name : "report.nsys-rep";
  const std::string exported = std::filesystem::path(report).replace_extension(".sqlite");
  // Beside its export, it is no lost trace.
  std::error_code ignored;
  reading.looks_like_trace =
      !is_plain ||
      !std::filesystem::exists(
          std::filesystem::path(reading.disk_path).replace_extension(".sqlite"), ignored);
  if (!reading.looks_like_trace)
    throw Error(fmt::format(
        "is a report of Nsight Systems, whose format is private. Pass its export, {}.", exported));
  throw Error(fmt::format(
      "is a report of Nsight Systems, whose format is private. {}xport it, and pass the result: "
      "nsys export --type sqlite --output {} {}",
      is_plain ? "E" : "Unpack it, e", AsShellWord(exported), AsShellWord(report)));
}

}  // namespace

SqliteFormat NsightFormat() { return {IsNsightExport, ReadNsightExport}; }

Reader NsightReportReader() { return {IsNsightReport, RefuseNsightReport}; }

}  // namespace stepscope
