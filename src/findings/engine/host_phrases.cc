#include "findings/engine/host_phrases.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "findings/registry.h"
#include "symptoms/lost_time.h"

namespace stepscope {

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
