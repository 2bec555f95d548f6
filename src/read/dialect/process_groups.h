#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/args.h"

namespace stepscope {

// The argument that numbers a collective within its group.
inline constexpr std::string_view kCollectiveSequence = "Seq";
// Ours: the size of the whole tensor, where its type and number of elements are unknown.
inline constexpr std::string_view kCollectiveBytes = "Collective bytes";

struct ProcessGroup {
  std::string name;
  std::vector<std::int64_t> ranks;
};

// The groups that the trace lists for its own rank, but for those of one rank or of all.
[[nodiscard]] std::vector<ProcessGroup> SubgroupsOf(const Trace& trace);

// Reads what an event's arguments say about the other ranks in a collective.
class RankArgs {
 public:
  explicit RankArgs(const Trace& trace);

  // The global rank at the other end of a send or receive.
  [[nodiscard]] std::optional<std::int64_t> Peer(EventId event, CollectiveOp op) const;
  // A text that tells its group from others of the same name, or an empty one.
  [[nodiscard]] std::string GroupPattern(EventId event) const;

 private:
  IntegerArg source_;
  IntegerArg destination_;
  IntegerArg first_rank_;
  IntegerArg stride_;
};

struct PeerAddress {
  std::optional<std::int64_t> peer_in_group;  // Null if it receives from anybody.
  std::int64_t tag = 0;
};

// Of an operator that posts a send or receive. Known only if shapes were recorded.
[[nodiscard]] PeerAddress AddressOf(const Trace& trace, const Form& form);

}  // namespace stepscope
