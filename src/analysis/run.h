#pragma once

#include <string>
#include <vector>

#include "analysis/digest.h"

namespace stepscope {

// The traces of one job.
struct Run {
  // Sorts the digests and numbers their workers and windows.
  Run(std::string run_name, std::vector<Digest> run_digests);

  // A time of one file as nanoseconds from the run's first event.
  [[nodiscard]] Nanos SinceStart(const Digest& digest, Nanos time) const {
    return time + (digest.info.base_time - origin);
  }

  std::string name;
  std::vector<Digest> digests;  // By worker, then window.
  std::size_t workers = 0;
  Nanos origin = 0;
};

// A step that counts towards means, with its file.
struct StepRef {
  const Digest* digest;
  const Step* step;
};

// The chosen ranks' whole steps, or their cut ones if there are no others.
[[nodiscard]] std::vector<StepRef> StepsForMeans(const Run& run, const Query& query);

}  // namespace stepscope
