#include <fmt/format.h>

#include <cmath>

#include "base/units.h"
#include "read/dialect/kernel_name.h"
#include "table/shown_unit.h"
#include "table/write.h"

namespace stepscope {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kProseIndent = 4;

struct Shown {
  std::size_t index;
  Unit unit;
  std::string title;
  std::size_t width;
};

// Cells carry their unit, so titles drop it.
std::string TitleOf(const Column& column) {
  std::string title(column.name);
  if (IsOfQuery(column) && UnitOfName(title) != ShownUnit(column)) return title;
  for (const std::string_view suffix : {"_ns", "_bytes", "_per_s"}) {
    if (title.ends_with(suffix) && (suffix != "_per_s" || ShownUnit(column) >= Unit::kFlopRate)) {
      if (suffix == "_per_s")
        return title.replace(title.size() - suffix.size(), suffix.size(), "/s");
      title.resize(title.size() - suffix.size());
    }
  }
  return title;
}

bool SaysNothing(const Table& table, std::size_t column) {
  if (IsOfQuery(table.columns()[column])) return false;
  const std::string_view name = table.columns()[column].name;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const Cell usual = name == "run" ? table.At(0, column) : name == "window" ? Cell(0) : Cell();
    if (!(table.At(row, column) == usual)) return false;
  }
  return table.columns().size() > 1;
}

// Narrows the widest text column until the row fits, but not so far that names lose their meaning.
void Fit(std::vector<Shown>& shown, std::size_t room) {
  constexpr std::size_t kNarrowest = 28;
  std::size_t total = 0;
  for (Shown& column : shown) total += (column.width = std::min(column.width, room)) + kGap;
  for (; total > room + kGap; --total) {
    Shown& widest = *std::ranges::max_element(
        shown, {}, [](const Shown& s) { return IsText(s.unit) ? s.width : 0; });
    if (!IsText(widest.unit) || widest.width <= kNarrowest) break;
    --widest.width;
  }
}

template <typename TextOf>
std::string Line(const std::vector<Shown>& shown, TextOf text_of) {
  std::string line;
  for (const Shown& column : shown) {
    if (&column != shown.data()) line.append(kGap, ' ');
    const std::string text =
        Shorten(text_of(column), column.width, column.unit == Unit::kPath ? 0.2 : 0.6);
    line += IsText(column.unit) ? PadRight(text, column.width) : PadLeft(text, column.width);
  }
  return line.erase(line.find_last_not_of(' ') + 1);
}

// Two decimals, or three significant digits where those say more.
std::string WithDigits(double number) {
  std::string fixed = fmt::format("{:.2f}", number);
  std::string significant = fmt::format("{:.3g}", number);
  return std::abs(number) < 1 && significant.size() > fixed.size() ? significant : fixed;
}

// Nanoseconds or bytes, of which a query's mean may have a fraction.
std::string Amount(const Cell& cell, std::string_view unit, std::string (*format)(std::int64_t)) {
  if (cell.is_integer()) return format(cell.integer());
  const double size = std::abs(cell.real());
  if (size >= 9e18) return fmt::format("{:.3g} {}", cell.real(), unit);
  return size > 0 && size < 999.5 ? FormatScaled(cell.real(), unit)
                                  : format(std::llround(cell.real()));
}

}  // namespace

std::string FormatCell(const Cell& cell, Unit unit) {
  if (cell.is_null()) return "-";
  switch (unit) {
    case Unit::kName:
      return Printable(ShortKernelName(cell.text()));
    case Unit::kFlag:
      return cell.integer() != 0 ? "yes" : "no";
    case Unit::kId:
      return std::to_string(cell.integer());
    case Unit::kCount:
      return FormatCount(cell.integer());
    case Unit::kDuration:
      return Amount(cell, "ns", FormatDuration);
    case Unit::kInstant:
      return fmt::format("{:.3f} ms", cell.real() / kMillisecond);
    case Unit::kBytes:
      return Amount(cell, "B", FormatBytes);
    case Unit::kNumber:
      if (std::abs(cell.real()) >= 100 && std::abs(cell.real()) < 1e18)
        return FormatCount(std::llround(cell.real()));
      return WithDigits(cell.real());
    case Unit::kShare:
      if (cell.real() != 0 && std::abs(cell.real()) < 0.001)
        return fmt::format("{:.2g}%", cell.real() * 100);
      return FormatShare(cell.real());
    case Unit::kFlops:
      return FormatScaled(cell.real(), "FLOP");
    case Unit::kFlopRate:
      return FormatScaled(cell.real(), "FLOP/s");
    case Unit::kByteRate:
      return FormatScaled(cell.real(), "B/s");
    default:
      return Printable(cell.text());
  }
}

void WriteText(const Table& table, const Terminal& terminal, const Output& output) {
  std::vector<Shown> shown;
  std::vector<std::size_t> prose;
  for (std::size_t index = 0; index < table.columns().size(); ++index) {
    const Column& column = table.columns()[index];
    if (column.is_detail || SaysNothing(table, index)) continue;
    if (column.unit == Unit::kProse) {
      prose.push_back(index);
      continue;
    }
    Shown& added =
        shown.emplace_back(Shown{index, ShownUnit(column), Printable(TitleOf(column)), 0});
    added.width = DisplayWidth(added.title);
    for (std::size_t row = 0; row < table.size(); ++row) {
      added.width =
          std::max(added.width, DisplayWidth(FormatCell(table.At(row, index), added.unit)));
    }
  }
  Fit(shown, terminal.width);

  output(
      terminal.Styled(Style::kBold, Line(shown, [](const Shown& column) { return column.title; })) +
      '\n');
  for (std::size_t row = 0; row < table.size(); ++row) {
    std::string text = Line(shown,
                            [&](const Shown& column) {
                              return FormatCell(table.At(row, column.index), column.unit);
                            }) +
                       '\n';
    for (const std::size_t column : prose) {
      const Cell cell = table.At(row, column);
      if (!cell.is_null())
        text.append(kProseIndent, ' ') +=
            Wrap(Printable(cell.text()), kProseIndent, terminal.width);
    }
    output(text);
  }
}

}  // namespace stepscope
