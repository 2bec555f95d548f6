#include "findings/engine/standstill.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

namespace stepscope {
namespace {

using LogState = CollectiveLog::State;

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

}  // namespace

Standstill FindStandstill(std::span<const RankLog> logs, std::int64_t world_size) {
  return WaitFinder(logs, world_size).Find();
}

}  // namespace stepscope
