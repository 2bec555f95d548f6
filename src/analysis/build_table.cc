#include <fmt/format.h>

#include <deque>
#include <numeric>

#include "analysis/row_merger.h"
#include "analysis/table_spec.h"
#include "base/error.h"

namespace stepscope {
namespace {

// `made` keeps alive the rows that are not stored in the digest.
const Table& PartOf(const TableSpec& spec, const Digest& digest, std::deque<Table>& made) {
  if (spec.gather != nullptr) return digest.parts.at(spec.name);
  spec.from_digest(digest, made.emplace_back(spec.GatheredColumns()));
  return made.back();
}

void AppendRows(Table& table, std::vector<Cell> cells, const Table& part, Nanos shift) {
  const std::size_t first = cells.size();
  cells.resize(first + part.columns().size());
  for (std::size_t row = 0; row < part.size(); ++row) {
    for (std::size_t column = 0; column < part.columns().size(); ++column) {
      Cell& cell = cells[first + column] = part.At(row, column);
      if (part.columns()[column].unit == Unit::kInstant && !cell.is_null())
        cell = cell.integer() + shift;
    }
    table.AddRow(cells);
  }
}

void AppendRun(Table& table, const TableSpec& spec, const Run& run, const Query& query) {
  if (spec.rows == Rows::kPerRun) {
    Table part(spec.GatheredColumns());
    spec.from_run(run, query, part);
    return AppendRows(table, {run.name}, part, 0);
  }
  std::deque<Table> made;
  RowMerger merger(spec, query);
  for (const Digest& digest : run.digests) {
    if (!digest.IsChosen(query)) continue;
    const Table& part = PartOf(spec, digest, made);
    if (spec.rows == Rows::kMerged) {
      merger.Add(part, digest.info.rank);
    } else {
      AppendRows(table, {run.name, digest.info.rank, digest.window}, part,
                 run.SinceStart(digest, 0));
    }
  }
  merger.AppendTo(table, run.name);
}

}  // namespace

Table BuildTable(const TableSpec& spec, std::span<const Run> runs, const Query& query) {
  Table table(spec.Columns(&query));
  for (const Run& run : runs) AppendRun(table, spec, run, query);
  for (auto order = spec.order.rbegin(); order != spec.order.rend(); ++order)
    SortTable(table, *order);
  if (runs.size() > 1 && !spec.order.empty()) SortTable(table, "run");
  return table;
}

void SortTable(Table& table, std::string_view order) {
  const std::size_t colon = order.find(':');
  const std::string_view direction = colon == std::string_view::npos ? "" : order.substr(colon + 1);
  if (!direction.empty() && direction != "asc" && direction != "desc") {
    throw UsageError(
        fmt::format("\"{}\" is no direction. Write COLUMN, COLUMN:asc or COLUMN:desc.", direction));
  }
  const std::size_t column = table.IndexOf(order.substr(0, colon));
  const Unit unit = table.columns()[column].unit;
  const bool is_amount = !IsText(unit) && unit != Unit::kId && unit != Unit::kInstant;
  table.Sort(column, direction.empty() ? is_amount : direction == "desc");
}

void ArrangeTable(Table& table, std::string_view order, const std::vector<std::string>& columns) {
  if (!order.empty()) SortTable(table, order);
  if (columns.empty()) return;
  std::vector<std::size_t> chosen;
  if (columns == std::vector<std::string>{"all"}) {
    chosen.resize(table.columns().size());
    std::iota(chosen.begin(), chosen.end(), 0);
  } else {
    for (const std::string& name : columns) chosen.push_back(table.IndexOf(name));
  }
  table.ChooseColumns(chosen);
}

}  // namespace stepscope
