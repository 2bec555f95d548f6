#include "workspace/summary_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "findings/diagnosis.h"
#include "tables/catalogue.h"
#include "tables/last_stacks.h"
#include "tables/verdict.h"
#include "trace/defect_kinds.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

constexpr std::size_t kWidest = 100;
constexpr std::size_t kBarWidth = 24;
constexpr std::size_t kMostDefects = 3;

}  // namespace

SummaryPage::SummaryPage(const Run& run, const Query& query, const Terminal& terminal)
    : run_(run),
      query_(query),
      terminal_(terminal),
      width_(std::clamp<std::size_t>(terminal.width, 60, kWidest)),
      job_(Build("runs")),
      phases_(Build("phases")),
      steps_(StepsForMeans(run, query)),
      findings_(FindTable("findings").GatheredColumns()),
      budget_(FindTable("budget").GatheredColumns()),
      last_stacks_(FindTable("last_stacks").GatheredColumns()) {
  const std::vector<Finding> findings = Diagnose(run, query);
  AddFindingRows(findings, findings_);
  AddBudgetRows(run, query, findings, budget_);
  if (!findings.empty() && findings[0].kind->stops_job)
    AddLastStackRows(run, query, findings, last_stacks_);
}

std::string SummaryPage::Text() {
  if (run_.IsOfSnapshots()) {
    Snapshots();
    Health();
    return text_ + '\n' +
           terminal_.Styled(
               Style::kDim,
               "Every line and stack: stepscope report memory_owners PATH --columns all") +
           '\n';
  }
  if (IsCollectiveDump(run_.files[0].info())) {
    Dumps();
    Health();
    return text_ + '\n' +
           terminal_.Styled(Style::kDim,
                            "Every call: stepscope report collectives PATH --columns all") +
           '\n';
  }
  Job();
  Findings();
  Stacks();
  Phases();
  Steps();
  Budget();
  Gpu();
  Costs();
  Health();
  text_ += '\n' +
           terminal_.Styled(
               Style::kDim,
               "Every number in full: stepscope report TABLE PATH. The tables: stepscope report") +
           '\n';
  return text_;
}

Table SummaryPage::Build(std::string_view name) const {
  return BuildTable(FindTable(name), {&run_, 1}, query_);
}

std::int64_t SummaryPage::JobNumber(std::string_view column) const {
  return NumberIn(job_.At(0, column));
}

std::string SummaryPage::JobText(std::string_view column) const {
  return FormatCell(job_.At(0, column), job_.columns()[job_.IndexOf(column)].unit);
}

void SummaryPage::Heading(std::string_view title, std::string_view rest) {
  text_ +=
      '\n' + terminal_.Styled(Style::kBold, title) + "  " + Wrap(rest, title.size() + 2, width_);
}

void SummaryPage::Job() {
  const std::int64_t ranks = JobNumber("ranks");
  const Cell world_size = job_.At(0, "world_size");
  std::vector<std::string> facts = {
      Counted(ranks, world_size.is_null() && !run_.files[0].info().rank ? "process" : "rank")};
  if (!world_size.is_null() && world_size.integer() > ranks)
    facts[0] = fmt::format("{} of {}", ranks, Counted(world_size.integer(), "rank"));
  if (JobNumber("devices") == 0) {
    facts.emplace_back("no GPU work");
  } else {
    facts.push_back(
        job_.At(0, "device_name").is_null()
            ? Counted(JobNumber("devices"), "GPU")
            : fmt::format("{} × {}", FormatCount(JobNumber("devices")), JobText("device_name")));
  }
  facts.push_back(Counted(JobNumber("files"), "trace"));
  text_ += terminal_.Styled(Style::kBold, Shorten(Printable(run_.name), width_, 0.2)) + '\n' +
           Wrap(Join(facts, " · "), 0, width_);
}

void SummaryPage::Row(std::string_view label, Nanos time, double share, std::string_view calls) {
  constexpr std::size_t kNumbersWidth = 2 + 9 + 8 + 2;
  const std::size_t label_width = width_ - kNumbersWidth - kBarWidth;
  const std::string tail = calls.empty() ? terminal_.Styled(Style::kAccent, Bar(share, kBarWidth))
                                         : terminal_.Styled(Style::kDim, PadLeft(calls, 15));
  std::string line =
      fmt::format("  {}{}{}  {}", PadRight(Shorten(label, label_width), label_width),
                  PadLeft(FormatDuration(time), 9), PadLeft(FormatShare(share), 8), tail);
  text_ += line.erase(line.find_last_not_of(' ') + 1) + '\n';
}

void SummaryPage::Health() {
  const Table defects = Build("defects");
  std::vector<std::string> verdict;
  std::string details;
  std::size_t shown = 0;
  for (const std::string_view severity : {"partial", "repaired", "note"}) {
    std::set<std::string_view> kinds;
    for (std::size_t row = 0; row < defects.size(); ++row) {
      if (defects.At(row, "severity").text() != severity ||
          !kinds.insert(defects.At(row, "kind").text()).second)
        continue;
      if (LimitsReplay(defects.At(row, "kind").text()) ||
          (severity != "note" && shown++ < kMostDefects))
        details += DefectLine(defects, row);
    }
    const char* noun = severity == "partial" ? "loss" : severity == "note" ? "note" : "repair";
    if (!kinds.empty()) verdict.push_back(Counted(std::ssize(kinds), noun));
  }
  const char* state = JobNumber("partial_files") > 0 ? "incomplete" : "nothing lost";
  Heading("Trace health", verdict.empty() ? "sound"
                                          : fmt::format("{}: {} (see the defects table)", state,
                                                        Join(verdict, ", ")));
  text_ += details;
}

std::string SummaryPage::DefectLine(const Table& defects, std::size_t row) const {
  const std::string_view severity = defects.At(row, "severity").text();
  const char* label = severity == "partial" ? "lost " : severity == "note" ? "note " : "fixed";
  const std::string_view file = defects.At(row, "file").text();
  const std::string where =
      JobNumber("files") > 1 ? fmt::format("{}: ", file.substr(file.rfind('/') + 1)) : "";
  return "  " + terminal_.Styled(severity == "repaired" ? Style::kDim : Style::kWarning, label) +
         ' ' + Wrap(Printable(where + std::string(defects.At(row, "message").text())), 8, width_);
}

}  // namespace stepscope
