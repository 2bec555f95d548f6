#include <fmt/format.h>

#include <array>
#include <optional>
#include <string>

#include "findings/engine/job_ending.h"

namespace stepscope::findings::collective_mismatch {
namespace {

// The subject is the aspect, and the detail says which collective.
constexpr Measure kDisputed{"sequence", Unit::kCount};
// The subject is the call, and the detail names the ranks.
constexpr Measure kOddRanks{"odd_ranks", Unit::kCount};
constexpr Measure kOtherRanks{"other_ranks", Unit::kCount};
constexpr Measure kIsTie{"is_tie", Unit::kFlag};

std::string Asked(const CollectiveLog::Call& call) {
  std::string text = call.name;
  if (call.bytes && call.op != CollectiveOp::kBarrier)
    text += fmt::format(" on {} bytes", *call.bytes);
  if (!call.dtype.empty() && call.op != CollectiveOp::kBarrier) text += " of " + call.dtype;
  return call.line.empty() ? text : text + " at " + call.line;
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  constexpr std::array<std::string_view, 3> kAspects = {"kind", "type", "size"};
  const auto& ending = inquiry.Shared<JobEnding>();
  if (!ending.disagreement) return std::nullopt;
  const auto& [aspect, sides, is_tie] = *ending.disagreement;
  const Disagreement::Side& odd = sides[0];
  Finding finding = ending.FindingAt(odd.ranks[0], odd.ranks.size());
  for (const Step& step : finding.step.file->digest->steps) {
    if (step.number != odd.asked.entry->step) continue;
    finding.step.step = &step;
    finding.where = step.host;
  }
  finding.evidence.Add(kDisputed, odd.asked.entry->sequence,
                       kAspects[static_cast<std::size_t>(aspect)], odd.asked.Place());
  for (const Disagreement::Side& side : sides)
    finding.evidence.Add(&side == &odd ? kOddRanks : kOtherRanks, side.ranks.size(),
                         Asked(side.asked.call()), ending.Names(side.ranks));
  if (is_tie) finding.evidence.Add(kIsTie, true);
  return finding;
}

Wording Word(const Finding& finding) {
  constexpr std::size_t kMostSides = 4;
  const Evidence& evidence = finding.evidence;
  const Evidence::Item disputed = evidence.Top(kDisputed);
  std::string message = fmt::format("The ranks disagree on the {} of collective {}.",
                                    disputed.subject, disputed.detail);
  std::vector<Evidence::Item> sides = evidence.Of(kOtherRanks);
  sides.insert(sides.begin(), evidence.Top(kOddRanks));
  sides.resize(std::min(sides.size(), kMostSides));
  for (const Evidence::Item& side : sides)
    message += fmt::format(" {} called {}.", side.detail, side.subject);
  if (evidence.Has(kIsTie)) message += " The traces do not tell which is right.";
  return {message, disputed.subject == "kind"
                       ? "Look for a branch that only some ranks take, such as logging, saving or "
                         "a skipped batch."
                       : "Give the tensor the same shape and type on all ranks. If the collective "
                         "ended, its result is wrong."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "collective_mismatch",
      .title = "Ranks disagree on a collective",
      .saving = "Null",
      .threshold =
          "Under [`record`](hangs.md) or in dumps, ranks gave the same number of a group to "
          "collectives of "
          "another kind, size or type. `rank` is the odd one.",
      .judge = Judge,
      .needs = JobEnding::Parts(),
      .stops_job = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::collective_mismatch
