#pragma once

#include <span>
#include <string>

#include "analysis/table_spec.h"

namespace stepscope {

// Every table, in the order the manual presents them.
[[nodiscard]] std::span<const TableSpec> Catalogue();

[[nodiscard]] std::vector<const TableSpec*> AllTables();

// Throws UsageError, listing the tables.
[[nodiscard]] const TableSpec& FindTable(std::string_view name);

// The catalogue as tables: a row for each table, and a row for each column of each.
[[nodiscard]] Table ListTables();
[[nodiscard]] Table ListColumns(const TableSpec& spec);

}  // namespace stepscope
