#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "tables/verdict.h"
#include "workspace/standing.h"
#include "workspace/summary_page.h"

namespace stepscope {
namespace {

constexpr std::size_t kMostFindings = 3;

}  // namespace

void SummaryPage::Findings() {
  const Table& findings = findings_;
  if (findings.empty()) {
    if (const std::string_view why = WhyNotJudged(steps_); !why.empty())
      return Heading("Findings", fmt::format("none, since {}", why));
    const Cell unexplained = budget_.At(budget_.size() - 1, "share");
    if (unexplained.is_null() || unexplained.real() <= kMostUnexplained)
      return Heading("Findings", "nothing stands out");
    return Heading("Findings", fmt::format("none, yet {} of the time is unexplained. {}",
                                           FormatShare(unexplained.real()),
                                           budget_.At(budget_.size() - 1, "note").text()));
  }
  Heading("Findings", findings.size() > kMostFindings
                          ? fmt::format("the costliest {} of {} (see the findings table)",
                                        kMostFindings, findings.size())
                          : "costliest first");
  for (std::size_t row = 0; row < std::min(findings.size(), kMostFindings); ++row) {
    const auto text = [&](std::string_view column) {
      return FormatCell(findings.At(row, column),
                        findings.columns()[findings.IndexOf(column)].unit);
    };
    const std::string rank = JobNumber("ranks") > 1 && !findings.At(row, "rank").is_null()
                                 ? "rank " + text("rank") + ", "
                                 : "";
    const bool has_phase = phases_.size() > 1 && !findings.At(row, "phase").is_null();
    const std::string phase = has_phase ? "in " + text("phase") + "; " : "";
    const std::string place = findings.At(row, "step").is_null()
                                  ? ""
                                  : fmt::format("{}see {}step {}, {} to {}", phase, rank,
                                                text("step"), text("start_ns"), text("end_ns"));
    text_ += fmt::format("  {}. {}{}\n     {}     {} {}", row + 1,
                         terminal_.Styled(Style::kWarning, text("kind")),
                         place.empty() ? "" : "  " + terminal_.Styled(Style::kDim, place),
                         Wrap(text("message"), 5, width_), terminal_.Styled(Style::kGood, "Fix:"),
                         Wrap(text("advice"), 10, width_));
  }
}

// With only computation and the rest, the step's parts have said it all.
void SummaryPage::Budget() {
  if (budget_.size() <= 2) return;
  const bool has_roofline = budget_.At(0, "part").text() == "roofline";
  std::vector<std::string> parts;
  std::string notes;
  for (std::size_t row = 0; row < budget_.size(); ++row) {
    std::string_view part = budget_.At(row, "part").text();
    if (const Cell note = budget_.At(row, "note");
        !note.is_null() && (part != kUnexplained || !findings_.empty()))
      notes += fmt::format(" {}", note.text());
    if (part == "computation" && has_roofline) part = "other computation";
    if (part == "roofline") part = "computation at the roofline";
    const double share = Share(NumberIn(budget_.At(row, "mean_ns")), JobNumber("step_ns"));
    if (share >= 0.001) parts.push_back(fmt::format("{} {}", part, FormatShare(share)));
  }
  Heading("Budget", Join(parts, ", ") + '.' + notes);
}

}  // namespace stepscope
