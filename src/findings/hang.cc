#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "findings/engine/dumped_hang.h"
#include "findings/engine/job_ending.h"
#include "findings/engine/phrases.h"
#include "trace/dump_marks.h"

namespace stepscope::findings::hang {
namespace {

constexpr Measure kStalled{"step_open_ns"};
// The detail of these names the ranks.
constexpr Measure kWaiting{"ranks_waiting", Unit::kCount};
constexpr Measure kAbsent{"ranks_absent", Unit::kCount};
constexpr Measure kUntraced{"ranks_without_trace", Unit::kCount};
constexpr Measure kLevel{"ranks_level", Unit::kCount};  // None is behind, and none is seen to wait.
constexpr Measure kLives{"still_running", Unit::kFlag};
constexpr Measure kCircular{"waits_are_circular", Unit::kFlag};

// The recorder marks no process that is still at work.
bool IsAtWork(const LastPosition& at) {
  return !at.is_stalled && at.fate == LastPosition::Fate::kLives;
}

// Those that hold up the rest. Null if all that are waited for are at work, and will come.
std::optional<std::vector<std::size_t>> Culprits(const JobEnding& ending,
                                                 const std::vector<std::size_t>& stalled) {
  const Standstill& standstill = ending.standstill;
  std::vector<std::size_t> culprits = standstill.sources;
  std::erase_if(culprits, [&](std::size_t rank) { return IsAtWork(ending.PositionOf(rank)); });
  if (culprits.empty() && !standstill.sources.empty()) return std::nullopt;
  // A rank in a collective that all have joined is held up itself.
  std::erase_if(culprits, [&](std::size_t rank) { return standstill.is_waiting[rank]; });
  if (culprits.empty())
    std::ranges::copy_if(stalled, std::back_inserter(culprits),
                         [&](std::size_t rank) { return !standstill.is_waiting[rank]; });
  return culprits;
}

void AddWaits(const JobEnding& ending, Evidence& evidence) {
  const Standstill& standstill = ending.standstill;
  for (const Standstill::Wait& wait : standstill.waits)
    evidence.Add(kWaiting, wait.ranks.size(), wait.in.Text(), ending.Names(wait.ranks));
  std::vector<std::int64_t> untraced = standstill.unlogged;
  if (const CollectiveLog& log = *ending.logs[0].log;
      standstill.waits.empty() && !log.entries.empty() && ending.logs[0].rank >= 0) {
    constexpr std::int64_t kMostRanks = 1 << 20;
    std::vector<bool> is_traced(static_cast<std::size_t>(std::min(ending.world_size, kMostRanks)));
    for (const RankLog& own : ending.logs) {
      if (own.rank >= 0 && own.rank < std::ssize(is_traced))
        is_traced[static_cast<std::size_t>(own.rank)] = true;
    }
    for (std::size_t rank = 0; rank < is_traced.size(); ++rank) {
      if (!is_traced[rank]) untraced.push_back(static_cast<std::int64_t>(rank));
    }
  }
  if (!untraced.empty()) evidence.Add(kUntraced, untraced.size(), "", NameRanks(untraced));
  if (standstill.sources.empty() &&
      std::ranges::any_of(standstill.waits, &Standstill::Wait::lacks_ranks))
    evidence.Add(kCircular, true);
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  const auto& ending = inquiry.Shared<JobEnding>();
  if (!ending.logs.empty() && ending.logs[0].log->is_dump) return JudgeDumpedHang(ending);
  std::vector<std::size_t> stalled;
  Nanos length = 0;
  for (std::size_t rank = 0; rank < ending.files.size(); ++rank) {
    const LastPosition& at = ending.PositionOf(rank);
    if (!(at.is_stalled || at.has_timed_out) || at.fate == LastPosition::Fate::kExited) continue;
    stalled.push_back(rank);
    length = std::max(length, at.step.Length());
  }
  if (stalled.empty() || ending.first_crash != nullptr) return std::nullopt;
  // Ranks that wait in a collective on which they disagree have that as their cause.
  const std::vector<Standstill::Wait>& waits = ending.standstill.waits;
  if (ending.disagreement && ending.standstill.sources.empty() && !waits.empty())
    return std::nullopt;
  const auto culprits = Culprits(ending, stalled);
  if (!culprits) return std::nullopt;

  const std::size_t first = culprits->empty() ? stalled[0] : culprits->front();
  Finding finding = ending.FindingAt(first, stalled.size());
  finding.evidence.Add(kStalled, length);
  AddWaits(ending, finding.evidence);
  if (culprits->empty()) return finding;
  const CollectiveLog& log = *ending.logs[first].log;
  if (!waits.empty()) {
    finding.evidence.Add(kAbsent, culprits->size(), "", ending.Names(*culprits));
  } else if (culprits->size() > 1) {
    const std::string last =
        log.entries.empty() ? "" : LoggedCall{&log, &log.entries.back()}.Text();
    finding.evidence.Add(kLevel, culprits->size(), last, ending.Names(*culprits));
  }
  const LastPosition& at = ending.PositionOf(first);
  finding.evidence.Add(kLives, at.fate == LastPosition::Fate::kLives, "", ending.Names({first}));
  AddDoing(finding.evidence, *ending.files[first]);
  return finding;
}

std::string Advice(const Evidence& evidence) {
  if (evidence.Has(kAbsent) || (evidence.Has(kLives) && !evidence.Has(kLevel)))
    return fmt::format(
        "Look at what that code waits for; {}. If the pause is meant, raise --hang-after.",
        HasLastStack(evidence) ? "the last_stacks table has every thread's stack"
                               : "`py-spy dump` shows its Python stack");
  if (evidence.Has(kCircular) || (evidence.Of(kWaiting).size() > 1 && !evidence.Has(kUntraced)))
    return "The ranks disagree on the order of collectives. Look for a branch that only some take.";
  if (evidence.Has(kUntraced))
    return "Add the traces of the other hosts, and check that their ranks still run.";
  return evidence.Has(kLevel)
             ? "No rank is to blame more than another. Look at what they all wait for: storage, a "
               "service, or the network."
             : "Every rank has joined it, so none is to blame. Look at the network and the GPUs.";
}

Wording Word(const Finding& finding) {
  if (IsCollectiveDump(finding.step.file->info())) return WordDumpedHang(finding);
  constexpr std::size_t kMostWaits = 4;
  const Evidence& evidence = finding.evidence;
  std::string message = fmt::format("Step {} has not ended after {}.", finding.step.step->number,
                                    FormatDuration(evidence.Integer(kStalled)));
  const std::vector<Evidence::Item> waiting = evidence.Of(kWaiting);
  for (std::size_t index = 0; index < std::min(waiting.size(), kMostWaits); ++index)
    message += fmt::format(" {} {} in {}.", waiting[index].detail,
                           waiting[index].value == 1 ? "waits" : "wait", waiting[index].subject);
  if (waiting.size() > kMostWaits)
    message += fmt::format(" Others wait in {} more.", waiting.size() - kMostWaits);
  if (evidence.Has(kAbsent))
    message += fmt::format(" {} never arrived.", evidence.Top(kAbsent).detail);
  if (evidence.Has(kLevel))
    message +=
        fmt::format(" {} have all stopped, and none is behind.", evidence.Top(kLevel).detail);
  if (!evidence.Top(kLevel).subject.empty())
    message += fmt::format(" The last collective was {}.", evidence.Top(kLevel).subject);
  if (evidence.Has(kLives))
    message += fmt::format(" {} {} {}.", evidence.Top(kLives).detail,
                           evidence.Integer(kLives) != 0 ? "is" : "has ended. It was",
                           DescribeDoing(evidence));
  if (evidence.Has(kUntraced))
    message += fmt::format(" {} left no trace.", evidence.Top(kUntraced).detail);
  return {message, Advice(evidence)};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "hang",
      .title = "The job has stopped",
      .saving = "Null",
      .threshold =
          "`record` saw [neither a step nor work](hangs.md) for `--hang-after`, or wrote a trace "
          "after 10 s and 50 usual steps of that, or a collective timed out. In "
          "[dumps](hangs.md#flight-recorder-dumps), ranks wait for one that never came.",
      .judge = Judge,
      .needs = JobEnding::Parts(),
      .stops_job = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::hang
