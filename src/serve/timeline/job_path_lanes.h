#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "run/run.h"
#include "serve/timeline/tracks.h"

namespace stepscope {

// The critical path of all of a run's steps across its ranks, as in the job_path table.
struct RunPath {
  // A stay on one rank. On the aligned clock.
  struct Leg {
    std::size_t file = 0;
    Interval span;
    bool follows = false;  // Whether it takes over from the leg before. Else it begins a step.
  };
  // On its file's clock.
  struct Stretch {
    Interval span;
    std::string_view part;
    std::optional<std::int64_t> number;  // Its event's id in tables.
  };

  // The digests must have their PathForest.
  explicit RunPath(const Run& run);

  [[nodiscard]] std::size_t Bytes() const;

  std::vector<Leg> legs;
  std::vector<std::vector<Stretch>> stretches;  // By file, then start.

 private:
  std::set<std::string, std::less<>> parts_;  // What the stretches' parts refer to.
};

// The part of the path that lies on one file, whose facts these are.
[[nodiscard]] PathLane LayOutPath(const Facts& facts,
                                  const std::vector<RunPath::Stretch>& stretches);

}  // namespace stepscope
