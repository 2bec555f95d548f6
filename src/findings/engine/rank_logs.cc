#include "findings/engine/rank_logs.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>

namespace stepscope {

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

bool NeedsAllMembers(const CollectiveLog::Call& call) {
  return call.op != CollectiveOp::kUnknown && call.op <= CollectiveOp::kBarrier;
}

JoinedGroups::JoinedGroups(std::span<const RankLog> logs) : ids_(logs.size()) {
  std::map<std::tuple<std::string_view, std::int64_t, bool>, std::size_t> known;
  for (std::size_t rank = 0; rank < logs.size(); ++rank) {
    const CollectiveLog& log = *logs[rank].log;
    std::vector<std::optional<std::int64_t>> last(log.groups.size());
    std::vector<std::int64_t> completed(log.groups.size(), -1);
    for (const CollectiveLog::Entry& entry : log.entries) {
      const CollectiveLog::Call& call = log.calls[entry.call];
      if (call.IsTransfer()) continue;
      last[call.group] = std::max(last[call.group], std::optional(entry.sequence));
      if (log.is_dump && entry.state == CollectiveLog::State::kDone && NeedsAllMembers(call))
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

}  // namespace stepscope
