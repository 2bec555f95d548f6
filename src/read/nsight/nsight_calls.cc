#include <algorithm>

#include "base/text.h"
#include "read/nsight/nsight_export.h"
#include "trace/args.h"

namespace stepscope {
namespace {

// From "cudaMemcpy_ptds_v7000" to "cudaMemcpy". The "_v2" of "cuMemAlloc_v2" is part of its name.
std::string_view WithoutApiVersion(std::string_view name) {
  constexpr std::size_t kLeastDigits = 4;
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  if (name.size() - digits >= kLeastDigits && name.substr(0, digits).ends_with("_v"))
    name = name.substr(0, digits - 2);
  if (name.ends_with("_ptsz") || name.ends_with("_ptds")) name.remove_suffix(5);
  return name;
}

void ReadCallTable(NsightExport& file, std::string_view table) {
  NsightForms forms;
  for (SqliteRows rows =
           file.database().Select(table, {"start", "end", "globalTid", "nameId", "correlationId"});
       file.Next(rows);) {
    const auto key = NsightIntegers<2>(rows, 2);
    const NsightForms::Known known = forms.Of(key, [&] {
      NsightProcess& process = file.Process(key[0]);
      const std::string_view name = WithoutApiVersion(file.String(key[1]));
      process.out.Own(arg::kCorrelation);
      const std::string_view category = name.starts_with("cuda") ? "cuda_runtime" : "cuda_driver";
      return NsightForms::Known{&process, process.HostForm('X', name, category, key[0])};
    });
    const std::int64_t correlation = rows.Integer(4);
    const EventId call = AddNsightRow(known, rows, {correlation});
    const Trace& trace = known.process->trace;
    if (trace.RoleOf(call) == Role::kKernelLaunch)
      known.process->nccl.AddLaunch(key[0], trace.start[call], correlation);
  }
}

void ReadOverheadTable(NsightExport& file, std::string_view table, bool is_all_the_profilers) {
  NsightForms forms;
  for (SqliteRows rows = file.database().Select(table, {"start", "end", "globalTid", "nameId"});
       file.Next(rows);) {
    const auto key = NsightIntegers<2>(rows, 2);
    NsightProcess* const process = file.FindProcess(key[0]);
    // The profiler's own threads hold nothing up.
    if (process == nullptr || !process->threads.contains(NsightThreadOf(key[0]))) continue;
    const NsightForms::Known known = forms.Of(key, [&] {
      std::string_view name = file.String(key[1]);
      const bool flushes = Contains(Lowercase(name), "flush");
      if (flushes || is_all_the_profilers) {
        process->out.Shared("name", name);
        name = flushes ? "Buffer Flush" : "Instrumentation";
      }
      return NsightForms::Known{process, process->HostForm('X', name, "overhead", key[0])};
    });
    AddNsightRow(known, rows, {});
  }
}

}  // namespace

void ReadNsightCalls(NsightExport& file) {
  ReadCallTable(file, "CUPTI_ACTIVITY_KIND_RUNTIME");
  ReadCallTable(file, "CUPTI_ACTIVITY_KIND_DRIVER");
}

void ReadNsightOverhead(NsightExport& file) {
  ReadOverheadTable(file, "PROFILER_OVERHEAD", true);
  ReadOverheadTable(file, "CUPTI_ACTIVITY_KIND_OVERHEAD", false);
}

}  // namespace stepscope
