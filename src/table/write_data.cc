#include <fmt/format.h>

#include "base/text.h"
#include "table/write.h"

namespace stepscope {
namespace {

void AppendCsvText(std::string& out, std::string_view text) {
  const std::string_view visible = Trim(text);
  const bool is_formula =
      StartsWithAny(text, {"\t", "\r"}) || StartsWithAny(visible, {"=", "+", "-", "@"});
  // Some locales split on semicolons and tabs, and would start a new cell there.
  const bool quoted = text.empty() || text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  if (quoted) out += '"';
  if (is_formula) out += '\'';
  for (const char c : text) {
    if (c == '"') out += '"';
    // CSV has no escapes, and it is often printed to a terminal.
    const bool is_command = static_cast<unsigned char>(c) < ' ' && !IsSpace(c);
    if (is_command) {
      out += Printable({&c, 1});
    } else {
      out += c;
    }
  }
  if (quoted) out += '"';
}

}  // namespace

void AppendJson(std::string& out, const Cell& cell, Unit unit) {
  if (cell.is_null()) {
    out += "null";
  } else if (IsText(unit)) {
    AppendJsonString(out, cell.text());
  } else if (unit == Unit::kFlag) {
    out += cell.integer() != 0 ? "true" : "false";
  } else {
    out += IsReal(unit) ? fmt::format("{}", cell.real()) : std::to_string(cell.integer());
  }
}

void WriteJson(const Table& table, const Output& output) {
  std::vector<std::string> keys;
  for (const Column& column : table.columns()) {
    AppendJsonString(keys.emplace_back(keys.empty() ? "{" : ", "), column.name);
    keys.back() += ": ";
  }
  std::string buffer = "[";
  for (std::size_t row = 0; row < table.size(); ++row) {
    buffer += row == 0 ? "\n" : ",\n";
    for (std::size_t column = 0; column < keys.size(); ++column) {
      AppendJson(buffer += keys[column], table.At(row, column), table.columns()[column].unit);
    }
    FlushIfFull(buffer += '}', output);
  }
  output(buffer += table.empty() ? "]\n" : "\n]\n");
}

void WriteCsv(const Table& table, const Output& output) {
  std::string buffer;
  for (const Column& column : table.columns())
    AppendCsvText(buffer += buffer.empty() ? "" : ",", column.name);
  buffer += '\n';
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      const Cell cell = table.At(row, column);
      const Unit unit = table.columns()[column].unit;
      if (column > 0) buffer += ',';
      if (cell.is_null()) continue;
      IsText(unit) ? AppendCsvText(buffer, cell.text()) : AppendJson(buffer, cell, unit);
    }
    FlushIfFull(buffer += '\n', output);
  }
  output(buffer);
}

}  // namespace stepscope
