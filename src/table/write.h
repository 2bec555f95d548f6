#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/output.h"
#include "table/table.h"
#include "table/terminal.h"

namespace stepscope {

// An array with an object for each row.
void WriteJson(const Table& table, const Output& output);
void AppendJson(std::string& out, const Cell& cell, Unit unit);

// RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe.
void WriteCsv(const Table& table, const Output& output);

// Aligned columns with scaled units, fitted to the terminal. Leaves out detail columns and those
// that say nothing.
void WriteText(const Table& table, const Terminal& terminal, const Output& output);
[[nodiscard]] std::string FormatCell(const Cell& cell, Unit unit);

}  // namespace stepscope
