#include "analysis/catalogue.h"
#include "cli/console.h"
#include "cli/reading.h"

namespace stepscope {

ExitCode RunReport(const std::string& table, const ReadingFlags& flags,
                   const TableFlags& table_flags) {
  if (flags.paths.empty()) {
    PrintTable(table.empty() ? ListTables() : ListColumns(FindTable(table)), flags, 0);
    return kDone;
  }
  const TableSpec* spec = &FindTable(table);
  const Query query = QueryFrom(flags, table_flags);
  spec->Check(query);
  Table result(spec->Columns(&query));
  Arrange(result, table_flags);

  const Loaded loaded = LoadForCommand(flags, query, {&spec, 1});
  if (table != "defects") WarnOfLosses(loaded, query);
  result = BuildTable(*spec, loaded.runs, query);
  Arrange(result, table_flags);
  if (result.empty() && flags.format == "text") {
    Print(std::string(spec->if_empty.empty() ? "No rows." : spec->if_empty) + '\n');
  } else {
    PrintTable(std::move(result), flags, table_flags.limit);
  }
  return Verdict(loaded, query, flags);
}

}  // namespace stepscope
