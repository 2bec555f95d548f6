#include "base/output_file.h"
#include "cli/reading.h"
#include "serve/html.h"

namespace stepscope {

ExitCode RunExport(const ExportFlags& export_flags, const ReadingFlags& flags) {
  const Query query = QueryFrom(flags);
  OutputFile file(export_flags.output, export_flags.force);
  const Loaded loaded = LoadForCommand(flags, query, ReportTables());
  WarnOfLosses(loaded, query);
  file.Write(OfflineReport(loaded, query));
  file.Commit();
  return Verdict(loaded, query, flags);
}

}  // namespace stepscope
