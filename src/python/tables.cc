#include "python/bindings.h"
#include "table/arrow.h"
#include "table/shown_unit.h"
#include "table/write.h"
#include "tables/catalogue.h"

namespace stepscope {
namespace {

nb::object ValueOf(const Cell& cell, Unit unit) {
  if (cell.is_null()) return nb::none();
  if (IsText(unit)) return Mended(std::string(cell.text()));
  return unit == Unit::kFlag ? nb::cast(cell.integer() != 0)
         : IsReal(unit)      ? nb::cast(cell.real())
                             : nb::cast(cell.integer());
}

nb::list RowsOf(const Table& table, bool formatted) {
  nb::list rows;
  for (std::size_t row = 0; row < table.size(); ++row) {
    nb::list cells;
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      const Column& described = table.columns()[column];
      cells.append(formatted ? Mended(FormatCell(table.At(row, column), ShownUnit(described)))
                             : ValueOf(table.At(row, column), described.unit));
    }
    rows.append(cells);
  }
  return rows;
}

nb::str Render(const Table& table, const std::string& format) {
  std::string text;
  const Output output = [&](std::string_view piece) { text += piece; };
  format == "json"  ? WriteJson(table, output)
  : format == "csv" ? WriteCsv(table, output)
                    : WriteText(table, {}, output);
  return Mended(text);
}

nb::capsule Stream(const Table& table) {
  return {new ArrowArrayStream(ToArrow(std::make_shared<Table>(table))), "arrow_array_stream",
          [](void* pointer) noexcept {
            auto* stream = static_cast<ArrowArrayStream*>(pointer);
            if (stream->release != nullptr) stream->release(stream);
            delete stream;
          }};
}

}  // namespace

void BindTables(nb::module_& module) {
  nb::class_<Table>(module, "Table")
      .def("__len__", &Table::size)
      .def("columns",
           [](const Table& table) {
             std::vector<std::tuple<std::string_view, std::string_view, std::string, bool>> columns;
             for (const Column& column : table.columns())
               columns.emplace_back(column.name, NameOf(column.unit), column.Explanation(),
                                    column.is_detail);
             return columns;
           })
      .def("rows", RowsOf)
      .def("render", Render)
      .def("head",
           [](const Table& table, std::size_t rows) {
             Table head(table.columns());
             std::vector<Cell> cells;
             for (std::size_t row = 0; row < std::min(rows, table.size()); ++row) {
               cells.clear();
               for (std::size_t column = 0; column < table.columns().size(); ++column)
                 cells.push_back(table.At(row, column));
               head.AddRow(cells);
             }
             return head;
           })
      .def("arrange",
           [](Table& table, const std::string& sort, const std::vector<std::string>& columns,
              std::size_t limit) {
             ArrangeTable(table, sort, columns);
             if (limit > 0) table.KeepFirst(limit);
           })
      .def("arrow_stream", Stream);
  module.def("catalogue", ListTables);
  module.def("describe", [](const std::string& name) { return ListColumns(FindTable(name)); });
  module.def("empty_table", [](const std::string& name, const Query& query) {
    const TableSpec& spec = FindTable(name);
    spec.Check(query);
    return Table(spec.Columns(&query));
  });
}

}  // namespace stepscope
