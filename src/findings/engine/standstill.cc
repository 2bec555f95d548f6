#include "findings/engine/standstill.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

namespace stepscope {
namespace {

using LogState = CollectiveLog::State;

bool NeedsAllMembers(const CollectiveLog::Call& call) {
  return call.op != CollectiveOp::kUnknown && call.op <= CollectiveOp::kBarrier;
}

// The ranks' groups, joined. Disjoint groups can share a name, but not their first rank.
class JoinedGroups {
 public:
  struct Group {
    const CollectiveLog::Group* stated = nullptr;
    std::map<std::size_t, std::int64_t> last;  // The sequence that each rank has reached.
    Nanos last_asked = 0;
    std::int64_t completed = -1;  // The last that a dump shows all members to have asked for.
    bool is_misnumbered = false;  // Some dump's numbers cannot be compared.
  };

  explicit JoinedGroups(std::span<const RankLog> logs) : ids_(logs.size()) {
    std::map<std::tuple<std::string_view, std::int64_t, bool>, std::size_t> known;
    for (std::size_t rank = 0; rank < logs.size(); ++rank) {
      const CollectiveLog& log = *logs[rank].log;
      std::vector<std::optional<std::int64_t>> last(log.groups.size());
      std::vector<std::int64_t> completed(log.groups.size(), -1);
      for (const CollectiveLog::Entry& entry : log.entries) {
        const CollectiveLog::Call& call = log.calls[entry.call];
        if (call.IsTransfer()) continue;
        last[call.group] = std::max(last[call.group], std::optional(entry.sequence));
        if (log.is_dump && entry.state == LogState::kDone && NeedsAllMembers(call))
          completed[call.group] = entry.sequence;
      }
      for (std::size_t own = 0; own < log.groups.size(); ++own) {
        const CollectiveLog::Group& stated = log.groups[own];
        const auto [id, is_new] =
            known.try_emplace({stated.name, stated.ranks.empty() ? -1 : stated.ranks[0],
                               stated.is_numbered || log.is_dump},
                              all.size());
        if (is_new) all.push_back({&stated});
        ids_[rank].push_back(id->second);
        Group& group = all[id->second];
        group.last_asked = std::max(group.last_asked, stated.last_asked);
        group.completed = std::max(group.completed, completed[own]);
        group.is_misnumbered = group.is_misnumbered || (log.is_dump && !stated.is_numbered);
        if (const auto reached = last[own]) group.last[rank] = std::max(group.last[rank], *reached);
      }
    }
  }

  [[nodiscard]] std::size_t IdOf(std::size_t rank, const CollectiveLog::Call& call) const {
    return ids_[rank][call.group];
  }

  std::vector<Group> all;

 private:
  std::vector<std::vector<std::size_t>> ids_;
};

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

class WaitFinder {
 public:
  WaitFinder(std::span<const RankLog> logs, std::int64_t world_size)
      : logs_(logs), groups_(logs), members_(groups_.all.size()) {
    for (std::size_t index = 0; index < logs.size(); ++index) index_of_[logs[index].rank] = index;
    for (std::size_t id = 0; id < members_.size(); ++id) AddMembers(id, world_size);
    for (std::size_t index = 0; index < logs.size(); ++index) {
      if (logs[index].log->is_dump) AddTransfers(index);
    }
  }

  Standstill Find() {
    Standstill found{.is_waiting = std::vector<bool>(logs_.size())};
    std::map<std::tuple<std::size_t, std::int64_t, std::string_view>, std::size_t> known;
    std::set<std::size_t> awaited, held;
    std::set<std::int64_t> unlogged;
    for (std::size_t rank = 0; rank < logs_.size(); ++rank) {
      const bool is_dump = logs_[rank].log->is_dump;
      const std::optional<LoggedCall> in = is_dump ? DumpedWaitOf(rank) : WaitOf(rank);
      if (!in) continue;
      const CollectiveLog::Call& call = in->call();
      const std::size_t id = groups_.IdOf(rank, call);
      const auto [wait, is_new] = known.try_emplace(
          {id, call.IsTransfer() ? -2 - call.peer.value_or(-1) : in->entry->sequence, call.name},
          found.waits.size());
      if (is_new) {
        const std::vector<std::size_t> absent =
            is_dump && call.IsTransfer() ? AbsentPeers(rank) : AbsentFrom(id, *in);
        awaited.insert(absent.begin(), absent.end());
        if (!call.IsTransfer()) {
          unlogged.insert(members_[id].unlogged.begin(), members_[id].unlogged.end());
        } else if (call.peer && !index_of_.contains(*call.peer)) {
          unlogged.insert(*call.peer);
        }
        found.waits.push_back({*in, {}, !absent.empty(), absent});
      }
      found.waits[wait->second].ranks.push_back(rank);
      found.is_waiting[rank] = true;
      if (found.waits[wait->second].lacks_ranks) held.insert(rank);
    }
    std::ranges::set_difference(awaited, held, std::back_inserter(found.sources));
    found.outrun = Outrun();
    found.unlogged.assign(unlogged.begin(), unlogged.end());
    return found;
  }

 private:
  struct Members {
    std::vector<std::size_t> silent;  // With a log, but none of the group's collectives in it.
    std::vector<std::int64_t> unlogged;
    std::int64_t all_reached = std::numeric_limits<std::int64_t>::max();
    bool is_missed = false;  // By a silent one whose log would show it.
  };

  void AddMembers(std::size_t id, std::int64_t world_size) {
    const JoinedGroups::Group& group = groups_.all[id];
    Members& members = members_[id];
    const auto add = [&](std::int64_t rank) {
      const auto index = index_of_.find(rank);
      if (index == index_of_.end()) return members.unlogged.push_back(rank);
      if (group.last.contains(index->second)) return;
      members.silent.push_back(index->second);
      members.is_missed = members.is_missed || logs_[index->second].log->since < group.last_asked;
    };
    for (const std::int64_t rank : group.stated->ranks) add(rank);
    if (group.stated->is_world) {
      constexpr std::int64_t kMostRanks = 1 << 20;
      for (const auto& [rank, index] : index_of_) add(rank);
      for (std::int64_t rank = 0; rank < std::min(world_size, kMostRanks); ++rank) {
        if (!index_of_.contains(rank)) add(rank);
      }
    }
    for (const auto& [rank, last] : group.last)
      members.all_reached = std::min(members.all_reached, last);
  }

  // The host may run far ahead of the device, so this is the first that some rank has not asked
  // for. Failing that, the first that is known not to have ended.
  [[nodiscard]] std::optional<LoggedCall> WaitOf(std::size_t rank) const {
    const CollectiveLog& log = *logs_[rank].log;
    std::optional<LoggedCall> pending;
    for (const CollectiveLog::Entry& entry : log.entries) {
      if (entry.state == LogState::kDone) continue;
      const CollectiveLog::Call& call = log.calls[entry.call];
      const Members& members = members_[groups_.IdOf(rank, call)];
      const bool is_pending = entry.state == LogState::kPending;
      if (!call.IsTransfer() && (entry.sequence > members.all_reached ||
                                 (is_pending ? !members.silent.empty() : members.is_missed)))
        return LoggedCall{&log, &entry};
      if (is_pending && !pending) pending = {&log, &entry};
    }
    return pending;
  }

  // A group runs in order, so what is queued behind its first open collective does not count.
  [[nodiscard]] std::optional<LoggedCall> DumpedWaitOf(std::size_t rank) const {
    const CollectiveLog& log = *logs_[rank].log;
    std::optional<LoggedCall> joined;
    std::vector<bool> is_busy(log.groups.size());
    for (const CollectiveLog::Entry& entry : log.entries) {
      if (entry.state == LogState::kDone) continue;
      const CollectiveLog::Call& call = log.calls[entry.call];
      const std::size_t id = groups_.IdOf(rank, call);
      const LoggedCall own{&log, &entry};
      const bool is_pending = entry.state == LogState::kPending;
      if (call.IsTransfer()) {
        if (is_pending && !IsAnswered(rank, own)) return own;
      } else if (entry.sequence <= groups_.all[id].completed && !groups_.all[id].is_misnumbered) {
        continue;
      } else if (!is_busy[call.group] && !groups_.all[id].is_misnumbered) {
        const Members& members = members_[id];
        const bool lacks_ranks = entry.sequence > members.all_reached ||
                                 (is_pending ? !members.silent.empty() : members.is_missed);
        if (lacks_ranks && (is_pending || NeedsAllMembers(call))) return own;
        is_busy[call.group] = is_pending;
      }
      if (is_pending && !joined) joined = own;
    }
    return joined;
  }

  void AddTransfers(std::size_t rank) {
    const CollectiveLog& log = *logs_[rank].log;
    for (const CollectiveLog::Entry& entry : log.entries) {
      const CollectiveLog::Call& call = log.calls[entry.call];
      if (call.peer)
        last_transfers_[{logs_[rank].rank, *call.peer, groups_.IdOf(rank, call), call.op}] = &entry;
    }
  }

  // Whether the peer has posted the other end. Rings that wrapped cannot be counted.
  [[nodiscard]] bool IsAnswered(std::size_t rank, const LoggedCall& own) const {
    const CollectiveLog::Call& call = own.call();
    if (!call.peer) return true;
    const auto other = last_transfers_.find(
        {*call.peer, logs_[rank].rank, groups_.IdOf(rank, call),
         call.op == CollectiveOp::kSend ? CollectiveOp::kRecv : CollectiveOp::kSend});
    if (other == last_transfers_.end()) return false;
    return other->second->sequence > 0 && own.entry->sequence > 0
               ? other->second->sequence >= own.entry->sequence
               : other->second->state == LogState::kPending;
  }

  // A batch waits for all its peers.
  [[nodiscard]] std::vector<std::size_t> AbsentPeers(std::size_t rank) const {
    const CollectiveLog& log = *logs_[rank].log;
    std::set<std::size_t> peers;
    for (const CollectiveLog::Entry& entry : log.entries) {
      const auto peer = index_of_.find(log.calls[entry.call].peer.value_or(-1));
      if (entry.state == LogState::kPending && peer != index_of_.end() &&
          !IsAnswered(rank, {&log, &entry}))
        peers.insert(peer->second);
    }
    return {peers.begin(), peers.end()};
  }

  [[nodiscard]] std::vector<std::size_t> Outrun() const {
    std::set<std::size_t> outrun;
    for (const JoinedGroups::Group& group : groups_.all) {
      for (const auto& [rank, last] : group.last) {
        if (last < group.completed && !group.is_misnumbered) outrun.insert(rank);
      }
    }
    return {outrun.begin(), outrun.end()};
  }

  [[nodiscard]] std::vector<std::size_t> AbsentFrom(std::size_t id, const LoggedCall& in) const {
    if (in.call().IsTransfer()) {
      const auto peer = index_of_.find(in.call().peer.value_or(-1));
      return peer == index_of_.end() ? std::vector<std::size_t>() : std::vector{peer->second};
    }
    if (groups_.all[id].is_misnumbered) return {};
    std::vector<std::size_t> absent = members_[id].silent;
    for (const auto& [rank, last] : groups_.all[id].last) {
      if (last < in.entry->sequence) absent.push_back(rank);
    }
    return absent;
  }

  std::span<const RankLog> logs_;
  JoinedGroups groups_;
  std::vector<Members> members_;  // By group.
  std::map<std::int64_t, std::size_t> index_of_;
  // In dumps, by rank, peer, group and direction.
  std::map<std::tuple<std::int64_t, std::int64_t, std::size_t, CollectiveOp>,
           const CollectiveLog::Entry*>
      last_transfers_;
};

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

std::string LoggedCall::Place() const {
  if (call().IsTransfer()) return call().peer ? fmt::format("with rank {}", *call().peer) : "";
  if (!group().is_numbered) return "";
  return fmt::format("number {}{}{}", entry->sequence, group().name.empty() ? "" : " of group ",
                     group().name);
}

std::string LoggedCall::Text() const {
  const std::string place = Place();
  return call().name + (place.empty() ? "" : " (" + place + ')') +
         (call().line.empty() ? "" : " at " + call().line);
}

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

Standstill FindStandstill(std::span<const RankLog> logs, std::int64_t world_size) {
  return WaitFinder(logs, world_size).Find();
}

}  // namespace stepscope
