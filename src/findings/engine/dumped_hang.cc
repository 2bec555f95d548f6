#include "findings/engine/dumped_hang.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <vector>

#include "findings/engine/dump_overview.h"

namespace stepscope {
namespace {

// The detail of these names the ranks. The subject of the absent is the first one's last call.
constexpr Measure kDumpsWaiting{"ranks_waiting", Unit::kCount};
constexpr Measure kDumpsAbsent{"ranks_absent", Unit::kCount};
constexpr Measure kDumpsMissing{"ranks_without_trace", Unit::kCount};
constexpr Measure kDumpsCircular{"waits_are_circular", Unit::kFlag};
constexpr Measure kDumpsTimedOut{"timed_out", Unit::kFlag};
constexpr Measure kDumpsEnded{"waits_have_ended", Unit::kFlag};
// The wait that the others follow from.
constexpr Measure kDumpsFirst{"first_wait", Unit::kCount};

constexpr std::size_t kMostDumpedWaits = 4;

bool IsOpenWait(const Standstill::Wait& wait) {
  return wait.in.entry->state == CollectiveLog::State::kPending;
}

// Null unless it lacks that rank.
const Standstill::Wait* WaitForRank(const Standstill& standstill, std::size_t rank) {
  const auto wait = std::ranges::find_if(standstill.waits, [&](const Standstill::Wait& own) {
    return std::ranges::count(own.absent, rank) > 0;
  });
  return wait == standstill.waits.end() ? nullptr : &*wait;
}

std::string DumpedWaitText(std::string_view ranks, std::size_t count, std::string_view call) {
  return fmt::format("{} {} in {}.", ranks, count == 1 ? "waits" : "wait", call);
}

std::string DumpedHangAdvice(const Evidence& evidence) {
  if (evidence.Has(kDumpsAbsent))
    return "Look at what that rank does after its last collective: a branch that only it takes, "
           "its data, or an error in its output. `py-spy dump` shows its stack. If the job was "
           "still running, it may only have been late: dump again.";
  if (evidence.Has(kDumpsCircular))
    return "The ranks disagree on the order of collectives. Look for a branch that only some take.";
  if (evidence.Has(kDumpsMissing))
    return "Add the dumps of the other hosts. A rank that wrote none may have crashed: look at its "
           "output, and at `dmesg`.";
  return "Every rank has joined it, so none is to blame. Look at the network and the GPUs.";
}

std::string DescribeDumps(const JobEnding& ending) {
  const Standstill& standstill = ending.standstill;
  if (ending.logs.empty()) return "No dump is whole, so nothing can be said.";
  if (ending.logs.back().rank < 0)
    return "A dump does not state its rank, so nobody can be blamed. End each file's name with "
           "the rank, as in rank_3.";
  if (std::ranges::all_of(ending.logs, [](const RankLog& own) { return own.log->entries.empty(); }))
    return "The dumps hold no collectives. Set TORCH_FR_BUFFER_SIZE=2000 before the job starts.";
  std::string text = ending.logs.size() > 1
                         ? "The ranks agree on every collective that can be compared."
                         : "One dump cannot show a disagreement.";
  const std::vector<Standstill::Wait>& waits = standstill.waits;
  for (std::size_t index = 0; index < std::min(waits.size(), kMostDumpedWaits); ++index)
    text += ' ' + DumpedWaitText(ending.Names(waits[index].ranks), waits[index].ranks.size(),
                                 waits[index].in.Text());
  if (!standstill.outrun.empty())
    return text + fmt::format(
                      " {} had not reached collectives that others have ended. Either the dumps "
                      "are of different moments, or those failed, and that is where to look.",
                      ending.Names(standstill.outrun));
  return text + (waits.empty() ? " None is open."
                               : " No rank is seen to hold that up, so it may just have been in "
                                 "flight. If the job was stuck, look at the network and the GPUs.");
}

}  // namespace

std::optional<Finding> JudgeDumpedHang(const JobEnding& ending) {
  const Standstill& standstill = ending.standstill;
  const std::vector<Standstill::Wait>& waits = standstill.waits;
  const bool has_timed_out =
      std::ranges::any_of(ending.logs, [](const RankLog& own) { return own.log->has_timed_out; });
  // Without its rank, a dump cannot be told from one that is missing.
  if (waits.empty() || ending.logs.back().rank < 0) return std::nullopt;
  if (!standstill.outrun.empty() && !has_timed_out) return std::nullopt;
  if (ending.disagreement && standstill.sources.empty()) return std::nullopt;

  // A rank in a collective that all have joined may be about to go on.
  std::vector<std::size_t> culprits = standstill.sources;
  std::erase_if(culprits, [&](std::size_t rank) { return standstill.is_waiting[rank]; });
  const bool is_circular =
      standstill.sources.empty() && std::ranges::any_of(waits, &Standstill::Wait::lacks_ranks);
  if (culprits.empty() && !is_circular && standstill.unlogged.empty() && !has_timed_out)
    return std::nullopt;

  const Standstill::Wait* first = culprits.empty() ? nullptr : WaitForRank(standstill, culprits[0]);
  if (first == nullptr) {
    const auto joined = std::ranges::find(waits, false, &Standstill::Wait::lacks_ranks);
    first = joined == waits.end() ? waits.data() : &*joined;
  }
  Finding finding = ending.FindingAt(culprits.empty() ? first->ranks[0] : culprits[0],
                                     std::ranges::count(standstill.is_waiting, true));
  Evidence& evidence = finding.evidence;
  evidence.Add(kDumpsFirst, first->ranks.size(), first->in.Text(), ending.Names(first->ranks));
  for (const Standstill::Wait& wait : waits) {
    if (&wait != first)
      evidence.Add(kDumpsWaiting, wait.ranks.size(), wait.in.Text(), ending.Names(wait.ranks));
  }
  if (!culprits.empty()) {
    const CollectiveLog& log = *ending.logs[culprits[0]].log;
    evidence.Add(kDumpsAbsent, culprits.size(),
                 log.entries.empty() ? "" : LoggedCall{&log, &log.entries.back()}.Text(),
                 ending.Names(culprits));
  }
  if (!standstill.unlogged.empty())
    evidence.Add(kDumpsMissing, standstill.unlogged.size(), "", NameRanks(standstill.unlogged));
  if (is_circular) evidence.Add(kDumpsCircular, true);
  if (has_timed_out) evidence.Add(kDumpsTimedOut, true);
  if (std::ranges::none_of(waits, IsOpenWait)) evidence.Add(kDumpsEnded, true);
  return finding;
}

Wording WordDumpedHang(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const auto wait_text = [](const Evidence::Item& wait) {
    return DumpedWaitText(wait.detail, static_cast<std::size_t>(wait.value), wait.subject);
  };
  const Evidence::Item first = evidence.Top(kDumpsFirst);
  std::string message = evidence.Has(kDumpsEnded)
                            ? fmt::format("{} stopped at {}, which seems to have failed.",
                                          first.detail, first.subject)
                            : wait_text(first);
  if (evidence.Has(kDumpsAbsent)) {
    const Evidence::Item absent = evidence.Top(kDumpsAbsent);
    message += fmt::format(" {} never arrived.", absent.detail);
    if (!absent.subject.empty())
      message += fmt::format(" The last collective of {} was {}.",
                             finding.step.file->info().Label(), absent.subject);
  }
  if (evidence.Has(kDumpsMissing))
    message += fmt::format(" {} left no whole dump.", evidence.Top(kDumpsMissing).detail);
  const std::vector<Evidence::Item> others = evidence.Of(kDumpsWaiting);
  for (std::size_t index = 0; index < std::min(others.size(), kMostDumpedWaits); ++index)
    message += ' ' + wait_text(others[index]);
  if (others.size() > kMostDumpedWaits)
    message += fmt::format(" Others wait in {} more.", others.size() - kMostDumpedWaits);
  if (evidence.Has(kDumpsTimedOut)) message += " A collective has failed or passed its timeout.";
  return {message, DumpedHangAdvice(evidence)};
}

DumpOverview::DumpOverview(const Run& run, const Query& query) {
  const JobEnding ending(run, query);
  standing = DescribeDumps(ending);
  std::set<std::optional<std::int64_t>> ranks;
  for (const RunFile& file : run.files) ranks.insert(file.info().rank);
  std::vector<std::int64_t> others;
  for (std::int64_t rank = 0; rank < ending.world_size; ++rank) {
    if (!ranks.contains(rank)) others.push_back(rank);
  }
  if (!others.empty() && !ranks.contains(std::nullopt)) missing = NameRanks(others);
}

}  // namespace stepscope
