#pragma once

#include <string>
#include <vector>

#include "serve/request.h"
#include "table/table.h"

namespace stepscope {

// Keeps the rows of the request's `device`, and those with an amount in its column `nonzero`.
inline void KeepAskedRows(Table& table, const Parameters& parameters) {
  const auto keep = [&](const std::string& name, auto is_kept) {
    const std::size_t column = table.IndexOf(name);
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < table.size(); ++row) {
      const Cell cell = table.At(row, column);
      if (!cell.is_null() && is_kept(cell)) rows.push_back(row);
    }
    table.KeepRows(rows);
  };
  if (const std::string device = parameters.Text("device"); !device.empty())
    keep("device", [&](const Cell& cell) { return cell == Cell(device); });
  if (const std::string column = parameters.Text("nonzero"); !column.empty())
    keep(column, [](const Cell& cell) { return cell != Cell(0); });
}

}  // namespace stepscope
