#include "findings/engine/disagreement.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace stepscope {
namespace {

// Roots and uneven splits give the other kinds different tensors on different ranks.
std::optional<Disagreement::Aspect> AspectThatDiffers(const CollectiveLog::Call& a,
                                                      const CollectiveLog::Call& b) {
  using enum CollectiveOp;
  if (a.op == kUnknown || b.op == kUnknown) return std::nullopt;
  if (a.op != b.op) return Disagreement::Aspect::kKind;
  if (a.op == kBarrier || a.op == kGather || a.op == kScatter) return std::nullopt;
  if (!a.dtype.empty() && !b.dtype.empty() && a.dtype != b.dtype)
    return Disagreement::Aspect::kType;
  if (a.op != kAllToAll && a.bytes && b.bytes && a.bytes != b.bytes)
    return Disagreement::Aspect::kSize;
  return std::nullopt;
}

// A batch of calls shares one number, and its first stands for it.
template <typename Visit>
void ForEachNumberedCall(const CollectiveLog& log, Visit visit) {
  std::vector<std::optional<std::int64_t>> previous(log.groups.size());
  for (const CollectiveLog::Entry& entry : log.entries) {
    const CollectiveLog::Call& call = log.calls[entry.call];
    if (!call.IsTransfer() && log.groups[call.group].is_numbered &&
        std::exchange(previous[call.group], entry.sequence) != entry.sequence)
      visit(LoggedCall{&log, &entry});
  }
}

// The group and sequence. Later ones are often only its consequence.
std::optional<std::pair<std::size_t, std::int64_t>> FirstDisputed(std::span<const RankLog> logs,
                                                                  const JoinedGroups& groups) {
  struct Meeting {
    const CollectiveLog::Call* first = nullptr;
    std::ptrdiff_t age = 0;  // The most entries that any rank has logged since.
    bool is_disputed = false;
  };
  std::vector<std::unordered_map<std::int64_t, Meeting>> meetings(groups.all.size());
  for (std::size_t rank = 0; rank < logs.size(); ++rank) {
    ForEachNumberedCall(*logs[rank].log, [&](const LoggedCall& own) {
      Meeting& meeting = meetings[groups.IdOf(rank, own.call())][own.entry->sequence];
      if (meeting.first == nullptr) meeting.first = &own.call();
      meeting.age = std::max(meeting.age, &own.log->entries.back() - own.entry);
      if (AspectThatDiffers(*meeting.first, own.call())) meeting.is_disputed = true;
    });
  }
  std::set<std::tuple<std::ptrdiff_t, std::int64_t, std::size_t>> disputed;
  for (std::size_t id = 0; id < meetings.size(); ++id) {
    // Without its members, the name may stand for several groups. In a dump it never does.
    const JoinedGroups::Group& group = groups.all[id];
    if (group.is_misnumbered ||
        (!group.stated->is_world && group.stated->ranks.empty() && !logs[0].log->is_dump))
      continue;
    for (const auto& [sequence, meeting] : meetings[id]) {
      if (meeting.is_disputed) disputed.emplace(-meeting.age, sequence, id);
    }
  }
  if (disputed.empty()) return std::nullopt;
  return std::pair(std::get<2>(*disputed.begin()), std::get<1>(*disputed.begin()));
}

}  // namespace

std::optional<Disagreement> FindDisagreement(std::span<const RankLog> logs) {
  const JoinedGroups groups(logs);
  const auto disputed = FirstDisputed(logs, groups);
  if (!disputed) return std::nullopt;

  Disagreement found;
  for (std::size_t rank = 0; rank < logs.size(); ++rank) {
    ForEachNumberedCall(*logs[rank].log, [&](const LoggedCall& own) {
      if (std::pair(groups.IdOf(rank, own.call()), own.entry->sequence) != *disputed) return;
      auto side = std::ranges::find_if(found.sides, [&](const Disagreement::Side& known) {
        return !AspectThatDiffers(known.asked.call(), own.call());
      });
      if (side == found.sides.end()) side = found.sides.insert(side, Disagreement::Side{own});
      side->ranks.push_back(rank);
    });
  }
  if (found.sides.size() < 2) return std::nullopt;
  const auto support = [](const Disagreement::Side& side) {
    const CollectiveLog::Entry* first = side.asked.log->entries.data();
    return std::pair(side.ranks.size(),
                     std::count_if(first, side.asked.entry, [&](const CollectiveLog::Entry& entry) {
                       return entry.call == side.asked.entry->call;
                     }));
  };
  std::ranges::stable_sort(found.sides, {}, support);
  found.is_tie = support(found.sides[0]) == support(found.sides[1]);
  found.aspect = AspectThatDiffers(found.sides[0].asked.call(), found.sides.back().asked.call())
                     .value_or(Disagreement::Aspect::kKind);
  return found;
}

}  // namespace stepscope
