#include "serve/report_data.h"

#include <set>

#include "run/phases.h"
#include "serve/table_json.h"
#include "serve/thin_history.h"
#include "tables/catalogue.h"
#include "workspace/standing.h"

namespace stepscope {
namespace {

constexpr std::size_t kReportRows = 3000;

// A part of these would give another verdict than the viewer's.
bool IsKeptWhole(std::string_view table) {
  return IsAnyOf(table, {"runs", "findings", "evidence", "budget", "phases", "defects", "ranks",
                         "stages", "last_stacks", "memory_uses", "history"});
}

// `json` has an open object.
void WriteStoredTable(JsonWriter& json, const TableSpec& spec, const Run& run, const Query& query) {
  Table table = BuildTable(spec, {&run, 1}, query);
  table.RemoveColumn(table.IndexOf("run"));
  if (const std::size_t rows = table.size(); spec.name == "history") {
    table = ThinHistory(table, kReportRows);
    if (table.size() < rows) json.Member("thinned_from", rows);
  }
  json.Member("run", run.name).Member("name", spec.name).Key("page").Open('{');
  WriteTablePage(json, table, 0, IsKeptWhole(spec.name) ? table.size() : kReportRows,
                 spec.if_empty);
  json.Close('}');
}

// The overview shows each phase's budget.
void WritePhaseBudgets(JsonWriter& json, Workspace& workspace, const Run& run, const Query& query,
                       Progress* progress) {
  const PhaseSteps phases = ByPhase(StepsOfAllPhases(run, query));
  if (phases.size() < 2) return;
  const TableSpec* budget = &FindTable("budget");
  for (const auto& [phase, steps] : phases) {
    if (NameOf(phase).empty()) continue;
    Query of_phase = query;
    of_phase.extent.phase = phase;
    WriteStoredTable(json.Open('{').Member("phase", NameOf(phase)), *budget,
                     workspace.Prepare(run, {&budget, 1}, of_phase, progress), of_phase);
    json.Close('}');
  }
}

void WriteCut(JsonWriter& json, const Run& run, const Query& query) {
  json.Open('{').Member("run", run.name);
  std::vector<std::size_t> files;
  for (const RunFile& file : run.files) {
    if (file.IsChosen(query)) files.push_back(run.IndexOf(file));
  }
  json.List("files", files);
  if (!query.extent.steps.is_all()) {
    const Table table = BuildTable(FindTable("steps"), {&run, 1}, query);
    std::set<std::int64_t> steps;
    for (std::size_t row = 0; row < table.size(); ++row) {
      if (const Cell step = table.At(row, "step"); !step.is_null()) steps.insert(step.integer());
    }
    json.List("steps", steps);
  }
  if (const auto& phase = query.extent.phase) json.Member("phase", NameOf(*phase));
  if (const auto& range = query.extent.range)
    json.Member("from", range->start).Member("to", range->end);
  json.Close('}');
}

}  // namespace

std::string ReportData(Workspace& workspace, const Query& query, Progress* progress) {
  std::vector<const TableSpec*> tables = AllTables();
  std::erase_if(tables, [](const TableSpec* table) { return table->lists_events; });
  const Loaded loaded = workspace.Load(query, tables, progress);
  JsonWriter json;
  WriteState(json.Open('{').Key("state"), loaded, 1, tables);
  json.List("cuts", loaded.runs, [&](const Run& run) { WriteCut(json, run, query); });
  json.List("tables", loaded.runs, [&](const Run& run) {
    for (const TableSpec* spec : tables) {
      WriteStoredTable(json.Open('{'), *spec, run, query);
      json.Close('}');
    }
    WriteStoredTable(json.Open('{'), StandingTable(), run, query);
    json.Close('}');
    WritePhaseBudgets(json, workspace, run, query, progress);
  });
  return json.Close('}').Take();
}

}  // namespace stepscope
