#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/statistics.h"
#include "base/units.h"
#include "findings/engine/difference.h"
#include "findings/engine/excess.h"
#include "findings/engine/outliers.h"
#include "findings/engine/phrases.h"
#include "findings/engine/whole_life.h"
#include "read/dialect/job_signs.h"

namespace stepscope::findings::periodic_work {
namespace {

constexpr double kLeastShare = 0.01;
// Evaluation in steps of its own is plain to see, so it is worth a word only if it is dear.
constexpr double kLeastShareOfOwnSteps = 0.10;

constexpr Measure kPeriod{"period_steps", Unit::kCount};
constexpr Measure kTimes{"times_seen", Unit::kCount};
constexpr Measure kTimesInHistory{"times_in_history", Unit::kCount};
constexpr Measure kExtra{"extra_ns"};  // Its subject is the function or annotation, if known.
constexpr Measure kScopeSamples{"scope_samples", Unit::kCount};
constexpr Measure kIsEvaluation{"is_evaluation", Unit::kFlag};
constexpr Measure kIsCheckpoint{"is_checkpoint", Unit::kFlag};
constexpr Measure kEvalSteps{"eval_steps", Unit::kCount};

// Evaluation runs the usual operators many more times, and the backward pass no more often.
bool LooksLikeEvaluation(const Excess& excess, StepRef slow, StepRef usual, Nanos extra) {
  const auto calls = [](StepRef ref) {
    return ref.file->digest->Get<StepProfiles>().calls[ref.index()];
  };
  const Excess::Largest op =
      excess.Of(excess.on_device() * 2 >= extra ? Activity::kDeviceWork : Activity::kHostCall);
  return calls(usual).backward > 0 && calls(slow).backward * 2 < calls(usual).backward * 3 &&
         calls(slow).others * 2 >= calls(usual).others * 3 && !op.name.empty() &&
         op.usual * 20 >= usual.step->span.Length();
}

std::optional<Finding> InSlowSteps(const Inquiry& inquiry) {
  const auto& slow = inquiry.Shared<SlowSteps>();
  const Nanos lost = MeanExcess(inquiry, slow.periodic);
  if (Share(lost, inquiry.mean_step) < kLeastShare) return std::nullopt;
  const std::vector<StepRef> culprits = CulpritsOf(slow.periodic);
  const std::vector<StepRef> usual = UsualStepsOf(inquiry, culprits[0]);
  const Nanos extra = lost * std::ssize(inquiry.job_steps) / std::ssize(culprits);

  Finding finding{culprits[0], culprits[0].step->span, 1, lost, inquiry.mean_step};
  finding.evidence.Add(kPeriod, slow.period);
  finding.evidence.Add(kTimes, culprits.size());
  std::string_view scope;
  if (!usual.empty()) {
    const Excess excess(inquiry, culprits, usual);
    const Excess::Largest work = excess.ExtraWork(extra);
    scope = work.name;
    if (work.samples > 0) finding.evidence.Add(kScopeSamples, work.samples);
    const Chore chore = ChoreNamed(scope);
    finding.evidence.Add(kIsCheckpoint, chore == Chore::kCheckpoint);
    finding.evidence.Add(
        kIsEvaluation,
        chore == Chore::kEvaluation || (chore == Chore::kUnknown &&
                                        LooksLikeEvaluation(excess, culprits[0], usual[0], extra)));
    AddDifference(inquiry, finding.evidence, culprits, usual, extra);
  }
  finding.evidence.Add(kExtra, extra, scope);
  return finding;
}

// It takes two rounds of evaluation to know how often it comes.
std::optional<Finding> InOwnSteps(const Inquiry& inquiry) {
  if (inquiry.job_steps.empty() || !Trains(inquiry.job_steps[0].first().phase) ||
      !inquiry.phases.contains(Phase::kEval))
    return std::nullopt;
  const std::vector<JobStep>& evals = inquiry.phases.at(Phase::kEval);
  std::map<std::int64_t, Nanos> rounds;  // By the training steps before.
  for (const JobStep& eval : evals) {
    const auto after = std::ranges::partition_point(inquiry.job_steps, [&](const JobStep& step) {
      return step.steps[0].job_step() < eval.steps[0].job_step();
    });
    if (after != inquiry.job_steps.begin())
      rounds[after - inquiry.job_steps.begin()] += eval.duration;
  }
  if (rounds.size() < 2) return std::nullopt;
  const std::int64_t period =
      std::llround(Share(rounds.rbegin()->first - rounds.begin()->first, std::ssize(rounds) - 1));
  std::vector<Nanos> times;
  times.reserve(rounds.size());
  for (const auto& [before, time] : rounds) times.push_back(time);
  const Nanos extra = Median(std::move(times));
  const Nanos lost = extra / period;
  if (Share(lost, inquiry.mean_step + lost) < kLeastShareOfOwnSteps) return std::nullopt;

  const StepRef example = evals.back().steps[0];
  Finding finding{example, example.step->span, inquiry.run.workers, lost, inquiry.mean_step + lost};
  finding.evidence.Add(kPeriod, period);
  finding.evidence.Add(kTimes, rounds.size());
  finding.evidence.Add(kExtra, extra);
  finding.evidence.Add(kIsEvaluation, true);
  finding.evidence.Add(kEvalSteps, evals.size());
  return finding;
}

// With fewer than three in the traces, only the history tells what they cost.
std::optional<Finding> WithHistory(const Inquiry& inquiry, std::optional<Finding> traced) {
  const auto& history = inquiry.Shared<RhythmInHistory>();
  if (!history.rhythm || (traced && traced->evidence.Integer(kTimes) >= 3)) return traced;
  const bool is_traced = traced.has_value();
  Finding finding = history.Priced(std::move(traced));
  if (!is_traced) {
    finding.evidence.Add(kPeriod, history.rhythm->period);
    finding.evidence.Add(kExtra, history.rhythm->extra);
  }
  finding.evidence.Add(kTimesInHistory, history.rhythm->times);
  return finding.Share() >= kLeastShare ? std::optional(std::move(finding)) : std::nullopt;
}

std::optional<Finding> Judge(const Inquiry& inquiry) {
  std::optional<Finding> in_slow = WithHistory(inquiry, InSlowSteps(inquiry));
  std::optional<Finding> in_own = InOwnSteps(inquiry);
  return !in_own || (in_slow && in_slow->lost > in_own->lost) ? in_slow : in_own;
}

std::string Ordinal(std::int64_t number) {
  constexpr std::array<std::string_view, 4> kEndings = {"th", "st", "nd", "rd"};
  const std::int64_t digit = number / 10 % 10 == 1 ? 0 : number % 10;
  return fmt::format("{}{}", number, kEndings[digit < std::ssize(kEndings) ? digit : 0]);
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const bool evaluates = evidence.Integer(kIsEvaluation) != 0;
  const bool saves = evidence.Integer(kIsCheckpoint) != 0;
  const std::string scope = evidence.Top(kExtra).subject;
  const Wording difference =
      evidence.Has(kTimes)
          ? DescribeDifference(evidence)
          : Wording{fmt::format("The history has {}.",
                                Counted(evidence.Integer(kTimesInHistory), "such step")),
                    AdviseOnRhythm(evidence)};
  const bool is_named = evaluates || saves || !scope.empty();
  return {
      fmt::format(
          "Every {} step {} {}{}{}. {}Over all steps, that is {}.{}",
          Ordinal(evidence.Integer(kPeriod)), evidence.Has(kEvalSteps) ? "is followed by" : "takes",
          FormatDuration(evidence.Integer(kExtra)) + (evidence.Has(kEvalSteps) ? "" : " longer"),
          evaluates ? (evidence.Has(kEvalSteps) ? " of evaluation" : ", for evaluation")
          : saves   ? ", for a checkpoint"
                    : "",
          scope.empty() ? "" : ", in " + scope, is_named ? "" : difference.message + " ",
          Cost(finding), IfFewSamples(evidence.Integer(kScopeSamples))),
      evaluates
          ? "Evaluate less often or on less data, with larger batches, or in another job from "
            "the checkpoints."
      : saves
          ? "Save less often, or in the background with torch.distributed.checkpoint.async_save."
          : "Do that work less often. " +
                (is_named ? "Or move it to another thread or process." : difference.advice)};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "periodic_work",
      .title = "Every Nth step does more",
      .saving = "That work is left out",
      .threshold =
          fmt::format("{}, for three or more slow steps at a fixed interval, in the traces or the "
                      "[history](history.md#findings); {} for evaluation "
                      "in steps of its own",
                      Percent(kLeastShare), Percent(kLeastShareOfOwnSteps)),
      .judge = Judge,
      .needs = {PartSpec::Of<StepProfiles>()},
      .word = Word,
  };
}

}  // namespace stepscope::findings::periodic_work
