#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "facts/memory/holdings.h"
#include "facts/memory/usage.h"
#include "findings/engine/merge_symptoms.h"
#include "findings/engine/phrases.h"
#include "findings/engine/whole_life.h"

namespace stepscope::findings::memory_growth {

FindingKind Definition();

namespace {

constexpr std::size_t kFewestSteps = 4;
constexpr std::int64_t kLeastGrowth = 1 << 20;
// It costs no time yet, but will end the job, so it comes before small losses.
constexpr Nanos kRanksAsOneIn = 20;

constexpr Measure kGrowth{"growth_bytes", Unit::kBytes};
constexpr Measure kRises{"rises", Unit::kCount};
constexpr Measure kFirstLevel{"first_bytes", Unit::kBytes};
constexpr Measure kLastLevel{"last_bytes", Unit::kBytes};
constexpr Measure kStepsLeft{"steps_until_full", Unit::kCount};
constexpr Measure kKeptBy{"line_growth_bytes", Unit::kBytes};

// In a snapshot, the line whose memory grew most from the first step's end to the last one's.
void AddGrowingLine(const Trace& trace, const Allocator& allocator, Evidence& evidence) {
  if (allocator.step_ends.empty()) return;
  std::map<std::string, std::int64_t> growth;
  for (const std::int64_t sign : {-1, 1}) {
    const std::size_t end = sign < 0 ? allocator.step_ends.front() : allocator.step_ends.back();
    for (const MemoryHolding& line :
         MemoryHoldings(trace, allocator, &allocator.records[end]).by_place)
      growth[line.place] += sign * line.bytes;
  }
  const auto most = std::ranges::max_element(growth, {}, [](auto& line) { return line.second; });
  if (most != growth.end() && most->second >= kLeastGrowth)
    evidence.Add(kKeptBy, most->second, most->first);
}

std::optional<Symptom> Observe(const Facts& facts) {
  std::optional<Symptom> worst;
  std::int64_t worst_growth = kLeastGrowth - 1;
  // A KV cache is meant to grow.
  if (std::ranges::any_of(facts.steps, Generates, &Step::phase)) return worst;
  for (const Allocator& allocator : facts.Shared<Allocators>().all) {
    const MemoryUsage usage(facts, allocator);
    const std::vector<std::int64_t>& levels = usage.step_ends;
    const std::int64_t growth = usage.GrowthPerStep().value_or(0);
    if (levels.size() < kFewestSteps || growth <= worst_growth ||
        std::ranges::adjacent_find(levels, std::greater_equal()) != levels.end())
      continue;
    worst_growth = growth;
    worst = Symptom::At(facts, facts.steps.front().span.Hull(facts.steps.back().span));
    Evidence& evidence = worst->evidence;
    evidence.Add(kGrowth, growth, allocator.device);
    evidence.Add(kRises, levels.size() - 1);
    evidence.Add(kFirstLevel, levels.front());
    evidence.Add(kLastLevel, levels.back());
    AddGrowingLine(facts.trace, allocator, evidence);
    if (usage.peak != nullptr && allocator.capacity > usage.peak->allocated)
      evidence.Add(kStepsLeft, (*allocator.capacity - usage.peak->allocated) / growth + 1);
  }
  return worst;
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  std::optional<Finding> finding = MergeSymptoms(Definition(), inquiry);
  if (!finding) finding = LeakInHistory(inquiry);
  if (finding) finding->weight = inquiry.mean_step * std::ssize(inquiry.job_steps) / kRanksAsOneIn;
  return finding;
}

Wording Word(const Finding& finding) {
  if (finding.evidence.Has(kHistorySteps)) return WordLeakInHistory(finding);
  const Evidence& evidence = finding.evidence;
  std::string message = fmt::format(
      "Memory on {} grows by {} per step. It rose in each of {}, from {} to {}.",
      evidence.Top(kGrowth).subject, FormatBytes(evidence.Integer(kGrowth)),
      Counted(evidence.Integer(kRises), "step"), FormatBytes(evidence.Integer(kFirstLevel)),
      FormatBytes(evidence.Integer(kLastLevel)));
  if (evidence.Has(kKeptBy))
    message += fmt::format(" Of that, {} came from {}.", FormatBytes(evidence.Integer(kKeptBy)),
                           evidence.Top(kKeptBy).subject);
  if (evidence.Has(kStepsLeft))
    message += fmt::format(" At this rate the device is full in {}.",
                           Counted(evidence.Integer(kStepsLeft), "step"));
  return {message, fmt::format("Look for tensors kept across steps, such as {}. In the "
                               "memory_owners table, sort by kept_bytes to see who allocates them.",
                               finding.job.OnlyInfers()
                                   ? "a cache, or outputs made outside torch.inference_mode()"
                                   : "a loss or output stored without detach()")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "memory_growth",
      .title = "Memory grows with every step",
      .saving = fmt::format("Null. It is ranked like a loss of {}.", Percent(1.0 / kRanksAsOneIn)),
      .threshold = fmt::format("A rise in every one of at least {} steps, by a median of {}. Or a "
                               "steady rise by {} in the [history](history.md#findings).",
                               kFewestSteps, FormatBytes(kLeastGrowth), FormatBytes(kLeastLeak)),
      .observe = Observe,
      .judge = Judge,
      .word = Word,
  };
}

}  // namespace stepscope::findings::memory_growth
