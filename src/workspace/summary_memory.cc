#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "facts/memory/holdings.h"
#include "workspace/summary_page.h"

namespace stepscope {

void SummaryPage::Snapshots() {
  struct Peak {
    const RunFile* file;
    const SnapshotPeaks::OfDevice* of;
  };
  std::vector<Peak> peaks;
  for (const RunFile& file : run_.files) {
    if (!file.IsChosen(query_)) continue;
    for (const auto& device : file.digest->Get<SnapshotPeaks>().devices)
      peaks.push_back({&file, &device});
  }
  std::ranges::stable_sort(peaks, std::greater(), [](Peak peak) { return peak.of->allocated; });
  const auto name = [&](Peak peak) {
    const std::string& path = peak.file->info().file;
    return Printable(run_.files.size() == 1 ? peak.of->device
                                            : fmt::format("{} in {}", peak.of->device,
                                                          path.substr(path.rfind('/') + 1)));
  };
  text_ += terminal_.Styled(Style::kBold, Shorten(Printable(run_.name), width_, 0.2)) + '\n' +
           Counted(std::ssize(run_.files), "memory snapshot") + '\n';
  SnapshotFindings();
  if (peaks.empty()) return;

  const SnapshotPeaks::OfDevice& top = *peaks[0].of;
  Heading(
      top.allocations > 0 ? "Peak" : "In use",
      fmt::format(
          "{} on {}{}; {}", FormatBytes(top.allocated), name(peaks[0]),
          top.reserved ? fmt::format(", with up to {} reserved", FormatBytes(*top.reserved)) : "",
          top.allocations > 0 ? "from a history of " + Counted(top.allocations, "allocation")
                              : "without a history, so the peak is unknown"));
  const auto row = [&](std::string_view label, std::int64_t bytes, std::string_view tail) {
    const std::size_t label_width = width_ - 44;
    std::string line = fmt::format(
        "  {}{}{}  {}", PadRight(Shorten(Printable(label), label_width, 0.2), label_width),
        PadLeft(FormatBytes(bytes), 10), PadLeft(FormatShare(Share(bytes, top.allocated)), 8),
        tail);
    text_ += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  };
  for (const MemoryHolding& use : top.by_use) {
    const double share = std::clamp(Share(use.bytes, top.allocated), 0.0, 1.0);
    row(use.use, use.bytes, terminal_.Styled(Style::kAccent, Bar(share, 22)));
  }
  if (Share(top.unseen_bytes, top.allocated) >= 0.05)
    text_ += "  " + Wrap(fmt::format("{} was allocated before the history begins. To see what it "
                                     "is, call torch.cuda.memory._record_memory_history() before "
                                     "the model is built.",
                                     FormatBytes(top.unseen_bytes)),
                         2, width_);
  if (!top.by_place.empty()) Heading("Top lines", "by what they hold then");
  for (const MemoryHolding& place : top.by_place)
    row(place.place, place.bytes, terminal_.Styled(Style::kDim, Printable(place.use)));
  if (peaks.size() > 1)
    Heading("Other devices",
            fmt::format("{} more, the lowest at {} on {} (see the memory table)", peaks.size() - 1,
                        FormatBytes(peaks.back().of->allocated), name(peaks.back())));
}

void SummaryPage::SnapshotFindings() {
  Heading("Findings", findings_.empty() ? "no failed request, fragmentation or growth shows"
                                        : "the gravest first");
  for (std::size_t row = 0; row < findings_.size(); ++row) {
    const auto text = [&](std::string_view column) {
      return Printable(findings_.At(row, column).text());
    };
    const std::string file = text("file");
    text_ += fmt::format(
        "  {}. {}{}\n     {}     {} {}", row + 1, terminal_.Styled(Style::kWarning, text("kind")),
        run_.files.size() > 1
            ? terminal_.Styled(Style::kDim, "  see " + file.substr(file.rfind('/') + 1))
            : "",
        Wrap(text("message"), 5, width_), terminal_.Styled(Style::kGood, "Fix:"),
        Wrap(text("advice"), 10, width_));
  }
}

}  // namespace stepscope
