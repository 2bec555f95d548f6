#pragma once

#include <map>
#include <vector>

#include "tables/engine/table_spec.h"

namespace stepscope {

// Merges the rows of one run's files by a table's rules. The parts must outlive it.
class RowMerger {
 public:
  RowMerger(const TableSpec& spec, const Query& query);

  void Add(const Table& part, const RunFile& file);
  // Appends the merged rows in the order of their keys.
  void AppendTo(Table& table, std::string_view run);

 private:
  // The sums of a kHeaviest field's `of` and, to break ties, of its `per` if it has one.
  using Weight = std::pair<double, double>;
  struct Group {
    const RunFile* file = nullptr;                           // One of those merged.
    std::vector<Cell> cells;                                 // By field.
    std::map<std::pair<std::size_t, Cell>, Weight> weights;  // By field and value.
  };

  [[nodiscard]] std::size_t FieldIndex(std::string_view name) const;
  void MergeRow(Group& group, const std::vector<Cell>& row) const;
  void Finish(Group& group, const std::vector<double>& sums) const;

  std::vector<Field> fields_;
  std::vector<std::size_t> inputs_;  // By field: the one that `of` names.
  bool by_rank_;
  std::map<std::vector<Cell>, Group> groups_;  // By rank, the key ends with the worker.
};

}  // namespace stepscope
