#include "tables/engine/row_merger.h"

namespace stepscope {
namespace {

Cell Sum(const Cell& a, const Cell& b) {
  if (a.is_null() || b.is_null()) return {};
  if (!a.is_integer()) return a.real() + b.real();
  std::int64_t sum = 0;
  return __builtin_add_overflow(a.integer(), b.integer(), &sum) ? Cell() : Cell(sum);
}

Cell CombineCells(Merge merge, const Cell& a, const Cell& b) {
  switch (merge) {
    case Merge::kSum:
      return Sum(a, b);
    case Merge::kMin:
      return a.is_null() || (!b.is_null() && b < a) ? b : a;
    case Merge::kMax:
      return std::max(a, b);
    case Merge::kCommon:
      return a == b ? a : Cell();
    default:
      return a;
  }
}

}  // namespace

RowMerger::RowMerger(const TableSpec& spec, const Query& query)
    : fields_(spec.fields), by_rank_(query.rows.GroupsBy("rank")) {
  for (Field& field : fields_) {
    inputs_.push_back(FieldIndex(field.of));
    if (field.grouping.empty()) continue;
    if (query.rows.GroupsBy(field.grouping)) {
      field.merge = Merge::kKey;
    } else if (field.merge == Merge::kKey) {
      field.merge = Merge::kCommon;
    }
  }
}

std::size_t RowMerger::FieldIndex(std::string_view name) const {
  return static_cast<std::size_t>(std::ranges::find(fields_, name, &Field::name) - fields_.begin());
}

void RowMerger::Add(const Table& part, const RunFile& file) {
  std::vector<Cell> cells(fields_.size());
  std::vector<Cell> key;
  for (std::size_t row = 0; row < part.size(); ++row) {
    key.clear();
    for (std::size_t field = 0, column = 0; field < fields_.size(); ++field) {
      if (fields_[field].is_gathered()) cells[field] = part.At(row, column++);
      if (fields_[field].merge == Merge::kKey) key.push_back(cells[field]);
    }
    if (by_rank_) key.emplace_back(file.worker);
    Group& group = groups_[key];
    if (group.file == nullptr) group.file = &file;
    MergeRow(group, cells);
  }
}

void RowMerger::MergeRow(Group& group, const std::vector<Cell>& row) const {
  const bool is_first = group.cells.empty();
  if (is_first) group.cells = row;
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (fields_[field].merge == Merge::kHeaviest && !row[field].is_null()) {
      const auto amount = [&](std::size_t at) {
        return at >= row.size() || row[at].is_null() ? 0 : row[at].real();
      };
      Weight& weight = group.weights[{field, row[field]}];
      weight.first += amount(inputs_[field]);
      if (!fields_[field].per.empty()) weight.second += amount(FieldIndex(fields_[field].per));
    } else if (!is_first) {
      group.cells[field] = CombineCells(fields_[field].merge, group.cells[field], row[field]);
    }
  }
}

void RowMerger::Finish(Group& group, const std::vector<double>& sums) const {
  std::vector<Weight> heaviest(fields_.size(), {-1, 0});
  for (const auto& [choice, weight] : group.weights) {
    if (weight <= heaviest[choice.first]) continue;
    heaviest[choice.first] = weight;
    // Where all the weight is in rows without a value, no other value may take the blame.
    const Cell& whole = group.cells[inputs_[choice.first]];
    const bool is_bystander = weight.first == 0 && !whole.is_null() && whole.real() > 0;
    group.cells[choice.first] = is_bystander ? Cell() : choice.second;
  }
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const Field& field = fields_[index];
    if (field.is_gathered()) continue;
    const Cell whole =
        field.merge == Merge::kShare ? Cell(sums[index]) : group.cells[FieldIndex(field.per)];
    const Cell ratio = RatioOrNull(group.cells[inputs_[index]], whole);
    group.cells[index] = ratio.is_null() ? ratio : Cell(ratio.real() * field.scale);
  }
}

void RowMerger::AppendTo(Table& table, std::string_view run) {
  std::vector<double> sums(fields_.size());
  for (const auto& [key, group] : groups_) {
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      if (fields_[field].merge != Merge::kShare) continue;
      const Cell& part = group.cells[inputs_[field]];
      sums[field] += part.is_null() ? 0 : part.real();
    }
  }
  std::vector<std::size_t> shown;
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (table.Has(fields_[field].name)) shown.push_back(field);
  }
  for (auto& [key, group] : groups_) {
    Finish(group, sums);
    std::vector<Cell> row = {run};
    if (by_rank_) row.emplace_back(group.file->info().rank);
    for (const std::size_t field : shown) row.push_back(group.cells[field]);
    if (by_rank_) row.emplace_back(group.file->worker_name);
    table.AddRow(row);
  }
}

}  // namespace stepscope
