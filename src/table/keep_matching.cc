#include "base/text.h"
#include "read/dialect/kernel_name.h"
#include "table/table.h"

namespace stepscope {
namespace {

// As "rank 3" and "rank3" do, and "3" alone. web/src/data/matching.ts has the same rules.
std::optional<std::int64_t> RankNamedBy(std::string_view lowercase) {
  return ParseInteger(lowercase.starts_with("rank") ? Trim(lowercase.substr(4)) : lowercase);
}

bool HasWholeNumber(std::string_view text, std::string_view digits) {
  for (std::size_t at = text.find(digits); at != std::string_view::npos;
       at = text.find(digits, at + 1)) {
    const std::size_t end = at + digits.size();
    if ((at == 0 || !IsDigit(text[at - 1])) && (end == text.size() || !IsDigit(text[end])))
      return true;
  }
  return false;
}

}  // namespace

void Table::KeepMatching(std::string_view text) {
  const std::string wanted = Lowercase(Trim(text));
  if (wanted.empty()) return;
  const std::optional<std::int64_t> rank = Has("rank") ? RankNamedBy(wanted) : std::nullopt;
  const auto holds = [&](std::string_view cell) {
    return rank ? HasWholeNumber(Lowercase(cell), wanted) : Contains(Lowercase(cell), wanted);
  };
  std::vector<bool> kept(size());
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const Column& of = columns_[column];
    // A worker's name repeats the rank and adds the numbers of its host and process.
    if (rank && of.name == "worker") continue;
    const bool is_id = rank && of.unit == Unit::kId &&
                       (of.name == "rank" || (of.name == "step" && IsDigit(wanted[0])));
    if (!is_id && !IsText(of.unit)) continue;
    std::vector<std::optional<bool>> fits(strings_.size());
    for (std::size_t row = 0; row < size(); ++row) {
      const Cell cell = At(row, column);
      if (kept[row] || cell.is_null()) continue;
      if (is_id) {
        kept[row] = cell.integer() == *rank;
        continue;
      }
      std::optional<bool>& known = fits[values_[column][row]];
      if (!known)
        known =
            holds(cell.text()) || (of.unit == Unit::kName && holds(ShortKernelName(cell.text())));
      kept[row] = *known;
    }
  }
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < size(); ++row) {
    if (kept[row]) rows.push_back(row);
  }
  KeepRows(rows);
}

}  // namespace stepscope
