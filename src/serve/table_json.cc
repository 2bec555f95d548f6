#include "serve/table_json.h"

#include <filesystem>
#include <set>

#include "read/dialect/kernel_name.h"
#include "table/write.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

void WriteColumn(JsonWriter& json, const Table& table, std::size_t index) {
  const Column& column = table.columns()[index];
  std::optional<double> max;
  std::optional<double> sum;
  for (std::size_t row = 0; IsAmount(column.unit) && row < table.size(); ++row) {
    const Cell cell = table.At(row, index);
    if (cell.is_null()) continue;
    max = std::max(max.value_or(0), std::abs(cell.real()));
    sum = sum.value_or(0) + cell.real();
  }
  json.Open('{')
      .Member("name", column.name)
      .Member("unit", NameOf(column.unit))
      .Member("description", column.Explanation());
  json.Member("is_detail", column.is_detail).Member("max", max).Member("sum", sum).Close('}');
}

// The page's numbers are doubles, which would lose the last digits of a large id or count.
void AppendPageCell(std::string& out, const Cell& cell, Unit unit) {
  constexpr std::int64_t kMostExact = std::int64_t{1} << 53;
  const bool shows_all_digits = unit == Unit::kId || unit == Unit::kCount;
  if (shows_all_digits && cell.is_integer() &&
      (cell.integer() > kMostExact || cell.integer() < -kMostExact)) {
    out += fmt::format("\"{}\"", cell.integer());
  } else {
    AppendJson(out, cell, unit);
  }
}

class Arguments {
 public:
  explicit Arguments(std::span<const std::string> paths) {
    for (const std::string& path : paths) prefixes_.push_back(PrefixOf(path));
  }

  // The index of the one that names the file most closely.
  [[nodiscard]] std::size_t Naming(const std::string& file) const {
    if (prefixes_.size() < 2) return 0;
    const std::string path = PrefixOf(file);
    const auto closeness = [&](const std::string& prefix) {
      return path.starts_with(prefix) ? prefix.size() : 0;
    };
    return std::ranges::max_element(prefixes_, {}, closeness) - prefixes_.begin();
  }

 private:
  static std::string PrefixOf(const std::string& path) {
    std::error_code ignored;
    return (std::filesystem::absolute(path, ignored) / "").lexically_normal().string();
  }

  std::vector<std::string> prefixes_;
};

std::vector<std::string_view> PhaseNamesOf(const Run& run) {
  std::set<Phase> phases;
  for (const RunFile& file : run.files) {
    for (const Step& step : file.digest->steps) phases.insert(step.phase);
  }
  phases.erase(Phase::kUnknown);
  std::vector<std::string_view> names;
  names.reserve(phases.size());
  for (const Phase phase : phases) names.push_back(NameOf(phase));
  return names;
}

void WriteFile(JsonWriter& json, const Run& run, const RunFile& file, const Arguments& arguments) {
  const TraceInfo& info = file.info();
  json.Open('{')
      .Member("file", run.IndexOf(file))
      .Member("path", info.file)
      .Member("label", info.Label());
  json.Member("place_in_file", info.place_in_file)
      .Member("fingerprint", fmt::format("{:06x}", info.fingerprint & 0xffffffU))
      .Member("argument", arguments.Naming(info.file))
      .Member("recorded_ms", info.Wall().start / kMillisecond);
  json.Member("rank", info.rank)
      .Member("worker", file.worker)
      .Member("worker_name", file.worker_name)
      .Member("window", file.window);
  json.Member("start_ns", file.Aligned(info.span.start))
      .Member("end_ns", file.Aligned(info.span.end));
  json.Member("clock_offset_ns", file.clock_offset.value_or(0)).Close('}');
}

}  // namespace

void WriteTablePage(JsonWriter& json, const Table& table, std::size_t offset, std::size_t limit,
                    std::string_view if_empty) {
  const std::vector<Column>& columns = table.columns();
  json.Key("columns").Open('[');
  for (std::size_t column = 0; column < columns.size(); ++column) WriteColumn(json, table, column);
  json.Close(']').Key("rows").Open('[');
  std::set<std::string_view> names;
  std::string text;
  for (std::size_t row = offset; row < table.size() && row - offset < limit; ++row) {
    json.Open('[');
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const Cell cell = table.At(row, column);
      text.clear();
      AppendPageCell(text, cell, columns[column].unit);
      json.Raw(text);
      if (columns[column].unit == Unit::kName && !cell.is_null()) names.insert(cell.text());
    }
    json.Close(']');
  }
  json.Close(']')
      .Member("total", table.size())
      .Member("if_empty", if_empty.empty() ? "No rows." : if_empty);
  json.List("short_names", names, [&](std::string_view name) {
    json.Open('[').Value(name).Value(ShortKernelName(name)).Close(']');
  });
}

void WriteState(JsonWriter& json, const Loaded& loaded, std::int64_t version,
                std::span<const TableSpec* const> tables, std::span<const std::string> arguments) {
  const Arguments named(arguments);
  json.Open('{')
      .Member("version", version)
      .List("warnings", loaded.warnings,
            [&](const Warning& warning) { json.Value(warning.message); });
  json.List("runs", loaded.runs, [&](const Run& run) {
    json.Open('{')
        .Member("name", run.name)
        .List("files", run.files, [&](const RunFile& file) { WriteFile(json, run, file, named); })
        .List("phases", PhaseNamesOf(run))
        .Member("has_steps", !run.IsOfSnapshots())
        .Close('}');
  });
  json.List("tables", tables, [&](const TableSpec* table) {
    json.Open('{')
        .Member("name", table->name)
        .Member("row", table->row)
        .List("group_by", table->Groupings())
        .Close('}');
  });
  json.Close('}');
}

}  // namespace stepscope
