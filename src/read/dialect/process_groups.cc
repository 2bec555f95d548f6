#include "read/dialect/process_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "read/dialect/inputs.h"

namespace stepscope {

std::vector<ProcessGroup> SubgroupsOf(const Trace& trace) {
  using Json = nlohmann::json;
  std::vector<ProcessGroup> groups;
  for (const auto& [key, text] : trace.metadata) {
    if (key != "distributedInfo" || !trace.info.rank) continue;
    const Json distributed = Json::parse(text, nullptr, false);
    if (!distributed.contains("pg_config")) continue;
    for (const Json& entry : distributed.at("pg_config")) {
      if (!entry.contains("ranks")) continue;
      ProcessGroup group;
      if (entry.contains("pg_name") && entry.at("pg_name").is_string())
        group.name = entry.at("pg_name").get<std::string>();
      for (const Json& rank : entry.at("ranks")) {
        if (rank.is_number_integer()) group.ranks.push_back(rank.get<std::int64_t>());
      }
      if (group.ranks.size() > 1 && std::ssize(group.ranks) != trace.info.world_size &&
          std::ranges::count(group.ranks, *trace.info.rank) == 1)
        groups.push_back(std::move(group));
    }
  }
  return groups;
}

RankArgs::RankArgs(const Trace& trace)
    : source_(trace, "Src Rank"),
      destination_(trace, "Dst Rank"),
      first_rank_(trace, "Global rank start"),
      stride_(trace, "Global rank stride") {}

std::optional<std::int64_t> RankArgs::Peer(EventId event, CollectiveOp op) const {
  const auto peer = op == CollectiveOp::kSend   ? destination_(event)
                    : op == CollectiveOp::kRecv ? source_(event)
                                                : std::nullopt;
  return peer >= 0 ? peer : std::nullopt;
}

std::string RankArgs::GroupPattern(EventId event) const {
  const auto first = first_rank_(event);
  return first && *first >= 0 ? fmt::format("from {} by {}", *first, stride_(event).value_or(0))
                              : "";
}

PeerAddress AddressOf(const Trace& trace, const Form& form) {
  // Tensors, group, peer and tag. A receive from any source lacks the peer.
  const std::vector<Input> inputs = InputsOf(trace, form);
  if (inputs.size() != 3 && inputs.size() != 4) return {};
  const auto peer = inputs.size() == 4 ? ParseInteger(inputs[2].value) : std::nullopt;
  return {peer >= 0 ? peer : std::nullopt, ParseInteger(inputs.back().value).value_or(0)};
}

}  // namespace stepscope
