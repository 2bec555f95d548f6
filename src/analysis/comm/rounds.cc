#include <map>

#include "analysis/comm/match.h"

namespace stepscope {
namespace {

struct Round {
  Interval wall;
  std::size_t number;
};

// Inferred steps have no common numbers, since ranks start recording at different moments. They go
// with the first worker's step that they share most of their wall time with.
std::optional<std::size_t> Nearest(const std::vector<Round>& rounds, Interval wall) {
  const Nanos middle = wall.start + wall.Length() / 2;
  const auto round =
      std::ranges::partition_point(rounds, [&](const Round& r) { return r.wall.end <= middle; });
  if (round == rounds.end() || round->wall.Overlap(wall) * 2 < round->wall.Length())
    return std::nullopt;
  return round->number;
}

}  // namespace

void NumberRounds(Run& run) {
  std::map<std::pair<std::int64_t, int>, std::size_t> numbered;  // By step number and repeat.
  std::map<std::pair<std::size_t, std::int64_t>, int> repeats;   // By worker and step number.
  std::vector<Round> inferred;
  for (Digest& digest : run.digests) {
    for (Step& step : digest.steps) {
      if (step.source == StepSource::kMark || step.source == StepSource::kWholeTrace) {
        const auto [round, is_new] = numbered.try_emplace(
            {step.number, repeats[{digest.worker, step.number}]++}, run.rounds);
        step.round = round->second;
        if (is_new) ++run.rounds;
        continue;
      }
      const Interval wall{run.SinceStart(digest, step.span.start),
                          run.SinceStart(digest, step.span.end)};
      const std::optional<std::size_t> round =
          digest.worker == 0 ? std::nullopt : Nearest(inferred, wall);
      step.round = round ? *round : run.rounds++;
      if (digest.worker == 0) inferred.push_back({wall, step.round});
    }
  }
}

}  // namespace stepscope
