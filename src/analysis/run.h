#pragma once

#include <string>
#include <vector>

#include "analysis/digest.h"

namespace stepscope {

// The traces of one job.
struct Run {
  // Sorts the digests, numbers their workers and windows, and matches their steps and collectives.
  Run(std::string run_name, std::vector<Digest> run_digests);

  // A time of one file as nanoseconds from the run's first event.
  [[nodiscard]] Nanos SinceStart(const Digest& digest, Nanos time) const {
    return time + (digest.info.base_time - origin);
  }

  // The same, on the first rank's clock.
  [[nodiscard]] Nanos Aligned(const Digest& digest, Nanos time) const {
    return SinceStart(digest, time) - clock_offsets[digest.worker].value_or(0);
  }

  std::string name;
  std::vector<Digest> digests;  // By worker, then window.
  std::size_t workers = 0;
  std::size_t rounds = 0;
  Nanos origin = 0;
  std::vector<std::optional<Nanos>> clock_offsets;  // By worker: how far it is ahead of the first.
};

// A step that counts towards means, with its file.
struct StepRef {
  [[nodiscard]] std::size_t index() const { return step - digest->steps.data(); }
  [[nodiscard]] Nanos LostTo(std::string_view kind) const {
    const Symptom* symptom = digest->FindSymptom(kind);
    return symptom == nullptr || symptom->lost.empty() ? 0 : symptom->lost[index()];
  }

  const Digest* digest;
  const Step* step;
};

// The chosen ranks' whole steps, or their cut ones if there are no others.
[[nodiscard]] std::vector<StepRef> StepsForMeans(const Run& run, const Query& query);

}  // namespace stepscope
