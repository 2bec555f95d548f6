#pragma once

#include <cstdint>
#include <vector>

#include "findings/engine/standstill.h"
#include "run/run.h"
#include "symptoms/last_position.h"

namespace stepscope {

// In the order in which they deserve a look.
enum class EndingRole : std::uint8_t { kCrashed, kOdd, kAwaited, kNone, kWaits };

// Each rank's part in how the job ended. Needs the parts of the findings, and points into them.
struct WhereRanksStand {
  struct Rank {
    const RunFile* file = nullptr;
    const LastPosition* at = nullptr;
    const CollectiveLog* log = nullptr;
    EndingRole role = EndingRole::kNone;
    LoggedCall waits_in;
    LoggedCall disputed;  // What it brought to the collective on which ranks disagree.
  };

  WhereRanksStand(const Run& run, const Query& query);

  std::vector<Rank> ranks;
  std::vector<std::int64_t> untraced;  // Ranks that take part in a wait, and have no trace.
};

}  // namespace stepscope
