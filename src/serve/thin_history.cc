#include "serve/thin_history.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace stepscope {
namespace {

using HistoryRows = std::span<const std::size_t>;

Cell MeanOverSteps(const Table& history, HistoryRows rows, std::size_t column) {
  const std::size_t steps = history.IndexOf("steps");
  double sum = 0;
  double count = 0;
  for (const std::size_t row : rows) {
    if (history.At(row, column).is_null()) continue;
    sum += history.At(row, column).real() * history.At(row, steps).real();
    count += history.At(row, steps).real();
  }
  return RatioOrNull(sum, count);
}

Cell CellOfRange(const Table& history, HistoryRows rows, std::size_t column) {
  const std::string_view name = history.columns()[column].name;
  const auto cells_of = [&](std::size_t of) {
    return [&history, of](std::size_t row) { return history.At(row, of); };
  };
  const auto largest = [&](std::string_view of) {
    return *std::ranges::max_element(rows, std::less<>(), cells_of(history.IndexOf(of)));
  };
  if (name == "steps") {
    std::int64_t steps = 0;
    for (const std::size_t row : rows) steps += history.At(row, column).integer();
    return steps;
  }
  if (name == "min_ns")
    return history.At(*std::ranges::min_element(rows, std::less<>(), cells_of(column)), column);
  if (IsAnyOf(name, {"max_ns", "slowest_step"})) return history.At(largest("max_ns"), column);
  if (IsAnyOf(name, {"file", "window"})) return history.At(largest("file"), column);
  if (name == "memory_bytes") return history.At(largest(name), column);
  if (history.columns()[column].unit == Unit::kDuration)
    return MeanOverSteps(history, rows, column);
  return history.At(rows.front(), column);
}

}  // namespace

Table ThinHistory(const Table& history, std::size_t most_rows) {
  constexpr std::size_t kFewestOfProcess = 50;
  if (history.size() <= most_rows) return history;
  std::map<std::string_view, std::size_t> places;
  std::vector<std::vector<std::size_t>> processes;
  for (std::size_t row = 0; row < history.size(); ++row) {
    const auto [place, is_new] = places.emplace(history.At(row, "worker").text(), places.size());
    if (is_new) processes.emplace_back();
    processes[place->second].push_back(row);
  }
  const std::size_t most_of_process = std::max(most_rows / processes.size(), kFewestOfProcess);
  const auto follows = [&](std::size_t row, std::size_t next) {
    return history.At(row, "step").integer() + history.At(row, "steps").integer() ==
           history.At(next, "step").integer();
  };
  Table thin(history.columns());
  std::vector<Cell> cells(history.columns().size());
  for (const std::vector<std::size_t>& process : processes) {
    const std::size_t stride = (process.size() + most_of_process - 1) / most_of_process;
    for (HistoryRows rest = process; !rest.empty();) {
      std::size_t count = 1;
      while (count < std::min(stride, rest.size()) && follows(rest[count - 1], rest[count]))
        ++count;
      for (std::size_t column = 0; column < cells.size(); ++column)
        cells[column] = CellOfRange(history, rest.first(count), column);
      thin.AddRow(cells);
      rest = rest.subspan(count);
    }
  }
  return thin;
}

}  // namespace stepscope
