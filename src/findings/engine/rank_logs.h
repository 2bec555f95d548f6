#pragma once

#include <map>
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

[[nodiscard]] bool NeedsAllMembers(const CollectiveLog::Call& call);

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

  explicit JoinedGroups(std::span<const RankLog> logs);

  [[nodiscard]] std::size_t IdOf(std::size_t rank, const CollectiveLog::Call& call) const {
    return ids_[rank][call.group];
  }

  std::vector<Group> all;

 private:
  std::vector<std::vector<std::size_t>> ids_;
};

}  // namespace stepscope
