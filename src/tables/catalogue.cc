#include "tables/catalogue.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "tables/step_costs.h"
#include "tables/step_totals.h"
#include "tables/what_if.h"

// Each is defined in the file of its name.
#define STEPSCOPE_TABLES(TABLE) \
  TABLE(RunsTable)              \
  TABLE(FindingsTable)          \
  TABLE(EvidenceTable)          \
  TABLE(BudgetTable)            \
  TABLE(TracesTable)            \
  TABLE(DefectsTable)           \
  TABLE(StepsTable)             \
  TABLE(PhasesTable)            \
  TABLE(HistoryTable)           \
  TABLE(OpsTable)               \
  TABLE(KernelsTable)           \
  TABLE(ModulesTable)           \
  TABLE(StacksTable)            \
  TABLE(LastStacksTable)        \
  TABLE(ThreadsTable)           \
  TABLE(GpuTable)               \
  TABLE(IdleTable)              \
  TABLE(SyncsTable)             \
  TABLE(StreamsTable)           \
  TABLE(LaunchesTable)          \
  TABLE(CopiesTable)            \
  TABLE(SequencesTable)         \
  TABLE(CountersTable)          \
  TABLE(CriticalPathTable)      \
  TABLE(BottlenecksTable)       \
  TABLE(JobPathTable)           \
  TABLE(RanksTable)             \
  TABLE(StagesTable)            \
  TABLE(CollectivesTable)       \
  TABLE(MemoryTable)            \
  TABLE(MemoryOwnersTable)      \
  TABLE(MemoryUsesTable)        \
  TABLE(AllocationsTable)       \
  TABLE(MemoryCurveTable)       \
  TABLE(RooflineTable)          \
  TABLE(FlopsTable)             \
  TABLE(PeaksTable)             \
  TABLE(EventsTable)

namespace stepscope {

#define STEPSCOPE_DECLARE(Make) TableSpec Make();
STEPSCOPE_TABLES(STEPSCOPE_DECLARE)

std::span<const TableSpec> Catalogue() {
#define STEPSCOPE_MAKE(Make) Make(),
  static const std::vector<TableSpec> kTables = {STEPSCOPE_TABLES(STEPSCOPE_MAKE)};
  return kTables;
}

std::vector<const TableSpec*> AllTables() {
  std::vector<const TableSpec*> tables;
  for (const TableSpec& spec : Catalogue()) tables.push_back(&spec);
  return tables;
}

const TableSpec& FindTable(std::string_view name) {
  std::vector<std::string> names;
  for (const TableSpec& spec : Catalogue()) {
    if (spec.name == name) return spec;
    names.emplace_back(spec.name);
  }
  throw UsageError(
      fmt::format("There is no table \"{}\". Choose from: {}.", name, Join(names, ", ")));
}

const TableSpec& FindLoadable(std::string_view name) {
  if (name == StepCostsTable().name) return StepCostsTable();
  if (name == WhatIfTable().name) return WhatIfTable();
  return name == StepTotalsTable().name ? StepTotalsTable() : FindTable(name);
}

const PartSpecs& AllParts() {
  static const PartSpecs kAll = [] {
    std::vector<const TableSpec*> tables = AllTables();
    tables.push_back(&StepTotalsTable());
    tables.push_back(&StepCostsTable());
    tables.push_back(&WhatIfTable());
    return PartsFor(tables);
  }();
  return kAll;
}

void CheckGroupings(std::span<const TableSpec* const> tables, const Query& query) {
  for (const std::string& grouping : query.rows.group_by) {
    if (std::ranges::none_of(tables, [&](const TableSpec* table) {
          return std::ranges::count(table->Groupings(), grouping) > 0;
        }))
      throw UsageError(
          fmt::format("None of the query's tables can be grouped by \"{}\".", grouping));
  }
}

Table ListTables() {
  Table table({{"table", Unit::kText}, {"row", Unit::kText}, {"group_by", Unit::kText}});
  for (const TableSpec& spec : Catalogue())
    table.Add({{"table", spec.name},
               {"row", spec.row},
               {"group_by", TextOrNull(Join(spec.Groupings(), ", "))}});
  return table;
}

Table ListColumns(const TableSpec& spec) {
  Table table({{"column", Unit::kText}, {"unit", Unit::kText}, {"description", Unit::kProse}});
  for (const Column& column : spec.Columns(nullptr))
    table.Add({{"column", column.name},
               {"unit", NameOf(column.unit)},
               {"description", column.Explanation()}});
  return table;
}

}  // namespace stepscope
