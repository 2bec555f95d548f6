#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symptoms/collective_log.h"

namespace stepscope {

// What the ranks' last collectives say together, whoever logged them. Time and memory are linear in
// the entries. A `std::size_t` is an index into the logs.

struct RankLog {
  std::int64_t rank = 0;
  const CollectiveLog* log = nullptr;
};

// One rank's part in one collective.
struct LoggedCall {
  [[nodiscard]] const CollectiveLog::Call& call() const { return log->calls[entry->call]; }
  [[nodiscard]] const CollectiveLog::Group& group() const { return log->groups[call().group]; }
  // As in "number 5 of group 0". Empty if it has none.
  [[nodiscard]] std::string Place() const;
  // As in "nccl:all_reduce (number 5 of group 0)".
  [[nodiscard]] std::string Text() const;

  const CollectiveLog* log = nullptr;
  const CollectiveLog::Entry* entry = nullptr;
};

struct Disagreement {
  enum class Aspect : std::uint8_t { kKind, kType, kSize };
  struct Side {
    LoggedCall asked;
    std::vector<std::size_t> ranks;
  };

  Aspect aspect = Aspect::kKind;
  std::vector<Side> sides;  // The odd one first: the fewest ranks, and then the rarest call.
  bool is_tie = false;      // Nothing tells the first two apart.
};

// The first collective on which ranks disagree, whether or not it ended.
[[nodiscard]] std::optional<Disagreement> FindDisagreement(std::span<const RankLog> logs);

struct Standstill {
  struct Wait {
    LoggedCall in;
    std::vector<std::size_t> ranks;
    bool lacks_ranks = false;  // Of those that have a log.
    std::vector<std::size_t> absent;
  };

  std::vector<Wait> waits;
  std::vector<std::size_t> sources;    // Waited for, and not waiting for any other that has a log.
  std::vector<std::int64_t> unlogged;  // Ranks that take part in a wait, and have no log.
  std::vector<bool> is_waiting;
  // Whose dump lacks a collective that another rank has completed, and so is older.
  std::vector<std::size_t> outrun;
};

[[nodiscard]] Standstill FindStandstill(std::span<const RankLog> logs, std::int64_t world_size);

}  // namespace stepscope
