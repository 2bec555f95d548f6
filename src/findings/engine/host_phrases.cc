#include "findings/engine/host_phrases.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "findings/registry.h"
#include "symptoms/host/core_waits.h"
#include "symptoms/lost_time.h"

namespace stepscope {
namespace {

constexpr Measure kShareQueued{"share_waiting_for_a_core", Unit::kShare};
constexpr Measure kSavingWithQueue{"saving_with_core_waits_ns"};

}  // namespace

void NoteCoreWaits(const Facts& facts, const HostLoss& loss, Evidence& evidence) {
  if (const double share = loss.ShareAlsoIn(facts, facts.Shared<CoreWaits>().loss); share > 0)
    evidence.Add(kShareQueued, share);
}

std::optional<Finding> LessCoreWaits(std::optional<Finding> finding, const Inquiry& inquiry) {
  if (!finding || !finding->evidence.Has(kShareQueued)) return finding;
  const Nanos whole = finding->lost.value_or(0);
  finding->weight = whole * std::ssize(inquiry.job_steps);
  finding->lost =
      std::llround(static_cast<double>(whole) * (1 - finding->evidence.Real(kShareQueued)));
  finding->evidence.Add(kSavingWithQueue, whole);
  return finding;
}

std::string CoreWaitsNote(const Evidence& evidence) {
  constexpr double kWorthSaying = 0.1;
  return evidence.Real(kShareQueued) < kWorthSaying
             ? ""
             : fmt::format(" Waits for a core stretch that to {}.",
                           FormatDuration(evidence.Integer(kSavingWithQueue)));
}

std::string FewSamplesNote(const Evidence& evidence) {
  constexpr std::int64_t kEnough = 50;
  const std::int64_t samples = evidence.Integer(kSamplesBehind);
  return samples == 0 || samples >= kEnough
             ? ""
             : fmt::format(" This rests on only {}; record for longer to be sure.",
                           Counted(samples, "sample"));
}

std::string NameSubjects(const Evidence& evidence, const Measure& measure) {
  constexpr std::size_t kMostNamed = 3;
  const std::vector<Evidence::Item> items = evidence.Of(measure);
  double total = 0;
  for (const Evidence::Item& item : items) total += item.value;
  std::vector<std::string> names;
  for (const Evidence::Item& item : items) {
    if (item.subject.empty() || item.subject == kOtherPlaces) continue;
    if (item.value >= total * 0.9) return item.subject;
    if (names.size() == kMostNamed || (!names.empty() && item.value < total * 0.1)) break;
    names.push_back(fmt::format("{} ({:.0f}%)", item.subject, 100 * item.value / total));
  }
  if (names.size() < 2) return Join(names, "");
  const std::string last = names.back();
  names.pop_back();
  return Join(names, ", ") + " and " + last;
}

const FindingKind& KindNamed(std::string_view name) {
  return *std::ranges::find(FindingKinds(), name, &FindingKind::name);
}

}  // namespace stepscope
