#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "base/units.h"
#include "symptoms/last_stacks.h"
#include "workspace/summary_page.h"

namespace stepscope {

// The innermost frames say what a thread waits in, and the user's say why.
void SummaryPage::Stack(std::size_t first, std::size_t end) {
  constexpr std::size_t kInnermost = 2;
  constexpr std::size_t kMostShown = 6;
  const Table& rows = last_stacks_;
  const auto text = [&](std::size_t row, std::string_view column) {
    const Cell cell = rows.At(row, column);
    return std::string(cell.is_null() ? "" : cell.text());
  };
  const std::string title = fmt::format("{} · {}", text(first, "where"), text(first, "thread"));
  text_ += "  " + terminal_.Styled(Style::kAccent, Shorten(Printable(title), width_ - 2)) + '\n';
  std::int64_t skipped = 0;
  const auto note_skipped = [&] {
    if (skipped > 0)
      text_ += "    " + terminal_.Styled(Style::kDim, "… " + Counted(skipped, "frame")) + '\n';
    skipped = 0;
  };
  std::size_t shown = 0;
  for (std::size_t row = first; row < end; ++row) {
    const bool is_own = rows.At(row, "is_user_code").integer() != 0;
    if (end - first > kMostShown &&
        (shown == kMostShown || (!is_own && row - first >= kInnermost))) {
      ++skipped;
      continue;
    }
    note_skipped();
    ++shown;
    const LastStacks::Frame frame{text(row, "function"), text(row, "file"),
                                  NumberIn(rows.At(row, "line"))};
    const std::string line = Shorten(Printable(frame.Text()), width_ - 4, 0.4);
    text_ += "    " + (is_own ? line : terminal_.Styled(Style::kDim, line)) + '\n';
  }
  note_skipped();
}

void SummaryPage::Stacks() {
  constexpr std::size_t kMostStacks = 4;
  std::vector<std::size_t> firsts;
  for (std::size_t row = 0; row < last_stacks_.size(); ++row) {
    if (last_stacks_.At(row, "frame").integer() == 0) firsts.push_back(row);
  }
  const std::size_t count = firsts.size();
  if (count == 0) return;
  firsts.push_back(last_stacks_.size());
  Heading("Last stacks",
          fmt::format("{}innermost first (see the last_stacks table)",
                      count > kMostStacks ? fmt::format("{} of {}, ", kMostStacks, count) : ""));
  for (std::size_t index = 0; index < std::min(count, kMostStacks); ++index)
    Stack(firsts[index], firsts[index + 1]);
}

}  // namespace stepscope
