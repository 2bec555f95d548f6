#include "analysis/findings/diagnosis.h"

#include <fmt/format.h>

#include <set>

#include "analysis/findings/kinds.h"
#include "analysis/statistics.h"
#include "base/units.h"

namespace stepscope {
namespace {

Rounds SteadyRounds(const Run& run) {
  Rounds rounds{std::vector<Round>(run.rounds)};
  std::vector<bool> is_warm_up(run.rounds);
  for (const Digest& digest : run.digests) {
    for (const Step& step : digest.steps) {
      if (!step.is_cut) rounds.all[step.round].steps.push_back({&digest, &step});
      if (step.is_warm_up) is_warm_up[step.round] = true;
    }
  }
  for (std::size_t round = 0; round < run.rounds; ++round) {
    if (is_warm_up[round]) rounds.all[round].steps.clear();
  }
  std::erase_if(rounds.all, [](const Round& round) { return round.steps.empty(); });
  Mean mean;
  for (Round& round : rounds.all) {
    std::vector<Nanos> durations;
    durations.reserve(round.steps.size());
    for (const StepRef ref : round.steps) durations.push_back(ref.step->span.Length());
    round.duration = Median(std::move(durations));
    mean.Add(round.duration);
  }
  rounds.mean_step = mean.Rounded();
  return rounds;
}

StepRef StepAround(const Digest& digest, Interval where) {
  const auto step =
      std::ranges::find_if(digest.steps, [&](const Step& s) { return s.span.end > where.start; });
  return {&digest, step == digest.steps.end() ? &digest.steps.back() : &*step};
}

// One finding for all the ranks that have a symptom. The one that has it worst sets the pace.
std::optional<Finding> MergeSymptoms(const SymptomKind& kind, const Rounds& rounds,
                                     const std::function<bool(const Digest&)>& is_eligible) {
  struct Case {
    Mean lost;
    Mean step;  // Its own, since processes that share a run need not keep the same pace.
    const Symptom* symptom = nullptr;
    const Digest* digest = nullptr;
  };
  std::map<std::size_t, Case> cases;  // By worker.
  for (const Round& round : rounds.all) {
    for (const StepRef ref : round.steps) {
      if (!is_eligible(*ref.digest)) continue;
      Case& own = cases[ref.digest->worker];
      const Symptom* symptom = ref.digest->FindSymptom(kind.name);
      own.lost.Add(round.is_slow ? 0 : ref.LostTo(kind.name));
      own.step.Add(ref.step->span.Length());
      if (symptom != nullptr && own.symptom == nullptr)
        std::tie(own.symptom, own.digest) = std::pair(symptom, ref.digest);
    }
  }
  std::erase_if(cases, [&](const auto& entry) {
    const Nanos lost = entry.second.lost.Rounded();
    return entry.second.symptom == nullptr ||
           (kind.least_share > 0 &&
            (lost < kLeastLoss || Share(lost, entry.second.step.Rounded()) < kind.least_share));
  });
  if (cases.empty()) return std::nullopt;

  const Case& worst = std::ranges::max_element(cases, {}, [](const auto& entry) {
                        return entry.second.lost.Rounded();
                      })->second;
  const Symptom& symptom = *worst.symptom;

  Finding finding{kind.name, StepAround(*worst.digest, symptom.where), symptom.where, cases.size()};
  if (!symptom.lost.empty()) finding.lost = worst.lost.Rounded();
  const Nanos step = worst.step.Rounded();
  finding.share = Share(finding.lost.value_or(0), step);
  finding.message = finding.lost ? fmt::format("{} for {}. {}", symptom.what,
                                               rounds.Cost(*finding.lost, step), symptom.evidence)
                                 : fmt::format("{} {}", symptom.what, symptom.evidence);
  finding.advice = symptom.advice;
  return finding;
}

std::vector<Finding> SteadyFindings(const Run& run, const Query& query) {
  Rounds rounds = SteadyRounds(run);
  std::vector<Finding> findings;
  if (rounds.all.empty()) return findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  add(FindSlowStep(rounds));
  const std::optional<Finding> straggler = FindStraggler(rounds);
  add(straggler);
  add(FindExposedComm(run, rounds));
  for (Finding& finding : findings) finding.share = Share(*finding.lost, rounds.mean_step);

  for (const SymptomKind& kind : SymptomKinds()) {
    add(MergeSymptoms(kind, rounds, [&](const Digest& digest) {
      // The time that a straggler loses is counted already, as the others' waiting.
      const bool is_counted =
          straggler && straggler->step.digest->worker == digest.worker && kind.least_share > 0;
      return digest.IsChosen(query) && !is_counted;
    }));
  }
  const bool has_one_step =
      rounds.all.size() == 1 && rounds.all[0].steps[0].step->source != StepSource::kWholeTrace;
  for (Finding& finding : findings) {
    if (has_one_step && finding.lost) finding.message += " This rests on a single step.";
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::lost);
  return findings;
}

}  // namespace

std::string Rounds::Cost(Nanos lost, std::optional<Nanos> step) const {
  return fmt::format("{} {} ({})", FormatDuration(lost), PerStepWords(*all[0].steps[0].step),
                     FormatShare(Share(lost, step.value_or(mean_step))));
}

std::vector<Finding> Diagnose(const Run& run, const Query& query) {
  std::vector<Finding> findings = SteadyFindings(run, query);
  for (const std::optional<Finding>& stop : {FindHang(run), FindCrash(run)}) {
    if (stop) findings.insert(findings.begin(), *stop);
  }
  return findings;
}

}  // namespace stepscope
