#include "cli/reading.h"

#include <fmt/format.h>

#include <numeric>

#include "analysis/roofline/peaks.h"
#include "base/parallel.h"
#include "base/units.h"
#include "cli/console.h"
#include "table/write.h"

namespace stepscope {
namespace {

constexpr std::size_t kTextRows = 20;

std::vector<const Digest*> PartialTraces(const Loaded& loaded, const Query& query) {
  std::vector<const Digest*> partial;
  for (const Run& run : loaded.runs) {
    for (const Digest& digest : run.digests) {
      const bool is_partial =
          std::ranges::count(digest.info.defects, Severity::kPartial, &Defect::severity) > 0;
      if (is_partial && digest.IsChosen(query)) partial.push_back(&digest);
    }
  }
  return partial;
}

}  // namespace

Query QueryFrom(const ReadingFlags& flags, const TableFlags& table_flags) {
  Query query{Selection::Parse(flags.ranks), Selection::Parse(flags.steps), table_flags.group_by,
              flags.step_marker};
  if (!flags.gpu.empty()) query.gpu = FindGpuPart(flags.gpu).name;
  if (flags.peak_tflops) query.peak_flops = *flags.peak_tflops * 1e12;
  if (flags.peak_gbps) query.peak_bandwidth = *flags.peak_gbps * 1e9;
  return query;
}

int ThreadsFrom(const ReadingFlags& flags) {
  return flags.threads > 0 ? flags.threads : AvailableCores();
}

Loaded LoadForCommand(const ReadingFlags& flags, const Query& query,
                      std::span<const TableSpec* const> tables) {
  Loaded loaded;
  {
    ProgressLine line;
    loaded = Load(flags.paths, query, tables,
                  {.threads = ThreadsFrom(flags), .progress = &line.progress()});
  }
  for (const std::string& warning : loaded.warnings) Complain("warning", warning);
  return loaded;
}

void WarnOfLosses(const Loaded& loaded, const Query& query) {
  const std::vector<const Digest*> partial = PartialTraces(loaded, query);
  if (partial.empty()) return;
  const TraceInfo& first = partial[0]->info;
  const std::string others = partial.size() > 1
                                 ? fmt::format(" The defects table lists losses in {}.",
                                               Counted(std::ssize(partial), "trace"))
                                 : "";
  Complain("warning", fmt::format("{}: {}{}", first.file, first.defects[0].message, others));
}

ExitCode Verdict(const Loaded& loaded, const Query& query, const ReadingFlags& flags) {
  if (!flags.strict || (!loaded.lost_files && PartialTraces(loaded, query).empty())) return kDone;
  FlushOutput();
  Complain("strict", "Not every trace is complete.");
  return kGateTripped;
}

void Arrange(Table& table, const TableFlags& flags) {
  if (!flags.sort.empty()) SortTable(table, flags.sort);
  if (flags.columns.empty()) return;
  std::vector<std::size_t> chosen;
  if (flags.columns == std::vector<std::string>{"all"}) {
    chosen.resize(table.columns().size());
    std::iota(chosen.begin(), chosen.end(), 0);
  } else {
    for (const std::string& name : flags.columns) chosen.push_back(table.IndexOf(name));
  }
  table.ChooseColumns(chosen);
}

void PrintTable(Table table, const ReadingFlags& flags, std::optional<std::size_t> limit) {
  const std::size_t rows = table.size();
  const std::size_t most = limit.value_or(flags.format == "text" ? kTextRows : 0);
  if (most > 0) table.KeepFirst(most);
  if (flags.format == "json") return WriteJson(table, Print);
  if (flags.format == "csv") return WriteCsv(table, Print);

  const Terminal terminal = OutputTerminal();
  WriteText(table, terminal, Print);
  if (table.size() < rows) {
    Print(terminal.Styled(Style::kDim,
                          fmt::format("{} of {} rows; --limit 0 shows all.", table.size(),
                                      FormatCount(static_cast<std::int64_t>(rows)))) +
          '\n');
  }
}

}  // namespace stepscope
