#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "findings/engine/dump_overview.h"
#include "symptoms/collective_log.h"
#include "workspace/summary_page.h"

namespace stepscope {

// Dumps know nothing of steps, operators or idle time.
void SummaryPage::Dumps() {
  std::int64_t entries = 0;
  std::int64_t wrapped = 0;
  std::set<std::string> backends;
  for (const RunFile& file : run_.files) {
    const auto& log = file.digest->Get<CollectiveLog>();
    entries += std::ssize(log.entries);
    wrapped += log.since > 0 ? 1 : 0;
    if (!file.info().backend.empty()) backends.insert(file.info().backend);
  }
  std::vector<std::string> facts = {Counted(std::ssize(run_.files), "flight-recorder dump")};
  facts.insert(facts.end(), backends.begin(), backends.end());
  facts.push_back(Counted(entries, "call"));
  if (wrapped > 0) facts.push_back(fmt::format("{} wrapped", Counted(wrapped, "ring")));
  text_ += terminal_.Styled(Style::kBold, Shorten(Printable(run_.name), width_, 0.2)) + '\n' +
           Wrap(Printable(Join(facts, " · ")), 0, width_);

  const DumpOverview overview(run_, query_);
  if (findings_.empty()) {
    Heading("Findings", "none. " + Printable(overview.standing));
  } else {
    Findings();
  }
  if (!overview.missing.empty())
    Heading("No dump", overview.missing + ". Put all ranks' dumps in one folder.");
}

}  // namespace stepscope
