#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "facts/graph/path_forest.h"
#include "run/run.h"

namespace stepscope {

struct JobPathSegment {
  const RunFile* file = nullptr;
  PathForest::Stretch stretch;  // On that file's clock.
};

// Where the path of each job step starts from: of the chosen ranks' steps, the one that ends last.
[[nodiscard]] std::vector<StepRef> LastToEnd(const Run& run, const Query& query);

// Follows the critical path from rank to rank. Needs the digests' PathForest.
class JobPathFinder {
 public:
  explicit JobPathFinder(const Run& run);

  // In time order, and as long as the step together.
  [[nodiscard]] std::vector<JobPathSegment> Find(StepRef step) const;

 private:
  struct Side {
    const RunFile* file = nullptr;
    std::uint32_t collective = 0;
  };

  // Of the collectives that share an event, the one that ended it.
  [[nodiscard]] std::optional<std::uint32_t> DecidingCollective(const RunFile& file,
                                                                EventId event) const;

  const Run& run_;
  std::vector<Side> last_to_arrive_;  // By meeting.
  std::vector<std::vector<std::pair<EventId, std::uint32_t>>>
      by_event_;  // By file: its matched ones.
};

}  // namespace stepscope
