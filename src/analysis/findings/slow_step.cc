#include <fmt/format.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/findings/difference.h"
#include "analysis/findings/kinds.h"
#include "analysis/statistics.h"
#include "base/units.h"

namespace stepscope {
namespace {

// Cold caches, or one turn of another process, cost a short step this much.
constexpr Nanos kHiccup = 2 * kMillisecond;

Nanos MostLostTo(const Round& round, std::string_view kind) {
  return std::ranges::max(round.steps, {}, [&](StepRef ref) { return ref.LostTo(kind); })
      .LostTo(kind);
}

// Compilation, or a cause that strikes again and again, is reported under its own name.
std::vector<Round*> Outliers(Rounds& rounds, Nanos usual) {
  std::vector<Nanos> deviations;
  deviations.reserve(rounds.all.size());
  for (const Round& round : rounds.all) deviations.push_back(std::abs(round.duration - usual));
  const Nanos limit = usual + std::max({6 * Median(deviations), usual / 2, kHiccup});
  std::vector<Round*> outliers;
  for (Round& round : rounds.all) {
    const StepRef ref = round.steps[0];
    if (round.duration > limit && ref.step->source != StepSource::kSizedAnnotation)
      outliers.push_back(&round);
  }
  for (const SymptomKind& kind : SymptomKinds()) {
    const auto is_explained = [&](const Round* round) {
      return MostLostTo(*round, kind.name) * 2 >= round->duration - usual;
    };
    if (kind.is_episodic &&
        (kind.name != "data_loading" || std::ranges::count_if(outliers, is_explained) > 1))
      std::erase_if(outliers, is_explained);
  }
  return outliers;
}

}  // namespace

std::optional<Finding> FindSlowStep(Rounds& rounds) {
  constexpr std::size_t kFewestSteps = 4;
  if (rounds.all.size() < kFewestSteps) return std::nullopt;
  std::vector<Nanos> durations;
  durations.reserve(rounds.all.size());
  for (const Round& round : rounds.all) durations.push_back(round.duration);
  const Nanos usual = Median(durations);
  const std::vector<Round*> outliers = Outliers(rounds, usual);
  if (outliers.empty()) return std::nullopt;
  Nanos excess = 0;
  for (Round* round : outliers) {
    round->is_slow = true;
    excess += round->duration - usual;
  }
  const Nanos lost = excess / std::ssize(rounds.all);
  if (Share(lost, rounds.mean_step) < 0.01) return std::nullopt;

  // All ranks see the slow step. The one that waited least caused it.
  const Round& slowest = *std::ranges::max(outliers, {}, &Round::duration);
  const StepRef culprit = std::ranges::min(slowest.steps, {}, [](StepRef ref) {
    return std::tuple(!ref.step->wait, ref.step->wait, -ref.step->span.Length());
  });
  std::vector<StepRef> others;
  for (const Round& round : rounds.all) {
    for (const StepRef ref : round.steps) {
      if (!round.is_slow && ref.digest->worker == culprit.digest->worker) others.push_back(ref);
    }
  }
  const Difference difference =
      others.empty() ? Difference{"", "Record more steps of this rank."}
                     : ExplainDifference({&culprit, 1}, others, slowest.duration - usual);
  return Finding{
      "slow_step",
      culprit,
      culprit.step->span,
      1,
      lost,
      0,
      fmt::format("Step {} takes {} against the usual {}{}. {} {}, that is {}.",
                  culprit.step->number, FormatDuration(slowest.duration), FormatDuration(usual),
                  slowest.steps.size() > 1 ? ", because of " + culprit.digest->WorkerName() : "",
                  difference.evidence,
                  outliers.size() > 1
                      ? fmt::format("With {} and over all steps",
                                    Counted(std::ssize(outliers) - 1, "other slow step"))
                      : "Over all steps",
                  rounds.Cost(lost)),
      difference.advice};
}

}  // namespace stepscope
