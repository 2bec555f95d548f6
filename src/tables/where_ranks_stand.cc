#include "tables/where_ranks_stand.h"

#include "findings/engine/job_ending.h"

namespace stepscope {

WhereRanksStand::WhereRanksStand(const Run& run, const Query& query) {
  const JobEnding ending(run, query);
  untraced = ending.standstill.unlogged;
  for (std::size_t rank = 0; rank < ending.files.size(); ++rank)
    ranks.push_back({ending.files[rank], &ending.PositionOf(rank), ending.logs[rank].log});
  for (const std::size_t rank : ending.standstill.sources) ranks[rank].role = EndingRole::kAwaited;
  for (const Standstill::Wait& wait : ending.standstill.waits) {
    for (const std::size_t rank : wait.ranks) {
      ranks[rank].role = EndingRole::kWaits;
      ranks[rank].waits_in = wait.in;
    }
  }
  if (ending.disagreement) {
    const auto& sides = ending.disagreement->sides;
    for (const Disagreement::Side& side : sides) {
      for (const std::size_t rank : side.ranks) {
        ranks[rank].disputed = side.asked;
        if (&side == sides.data() && !ending.disagreement->is_tie)
          ranks[rank].role = EndingRole::kOdd;
      }
    }
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (ending.files[rank] == ending.first_crash) ranks[rank].role = EndingRole::kCrashed;
  }
}

}  // namespace stepscope
