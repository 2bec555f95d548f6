#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/units.h"
#include "findings/engine/host_phrases.h"
#include "findings/engine/lateness.h"
#include "findings/engine/merge_symptoms.h"
#include "findings/engine/phrases.h"
#include "symptoms/host/interruptions.h"
#include "symptoms/host/python_time.h"
#include "trace/args.h"
#include "trace/sampling_marks.h"

namespace stepscope::findings::garbage_collection {
namespace {

constexpr std::string_view kName = "garbage_collection";
constexpr double kLeastShare = Collections::kLeastShare;
constexpr std::int64_t kOldestGeneration = 2;

constexpr Measure kCollecting{"collecting_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kInFull{"full_collections_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kCount{"collections", Unit::kCount, Combine::kSum};
constexpr Measure kLongest{"longest_collection_ns", Unit::kDuration, Combine::kMax};
constexpr Measure kStartedIn{"started_in_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kInTurn{"ranks_take_turns", Unit::kFlag};

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& collections = facts.Shared<Collections>();
  if (collections.loss.InSteadySteps(facts) == 0) return std::nullopt;
  Symptom symptom = collections.loss.ToSymptom(facts);
  Evidence& evidence = symptom.evidence;
  const IntegerArg generation(trace, kGenerationArg);
  std::map<std::string_view, Nanos> by_function;
  for (const EventId event : collections.events) {
    const Interval span = trace.Span(event);
    const Nanos time = collections.time.LengthWithin(span);
    if (time == 0 || !facts.IsSteady(facts.StepAt(span.start))) continue;
    evidence.Add(kCollecting, time);
    evidence.Add(kCount, 1);
    evidence.Add(kLongest, span.Length());
    if (const auto own = generation(event))
      evidence.Add(kInFull, *own == kOldestGeneration ? time : 0);
    by_function[OwnFunctionAt(facts, trace.TrackIdOf(event), span.start + span.Length() / 2)] +=
        time;
  }
  Nanos total = 0;
  for (const auto& [function, time] : by_function) total += time;
  for (const auto& [function, time] : by_function) {
    if (time * 20 >= total) evidence.Add(kStartedIn, time, function);
  }
  return symptom;
}

// Among many ranks each loses little, and yet one or another holds up every step. So the saving is
// judged, and not any rank's own loss.
std::optional<Finding> Judge(const Inquiry& inquiry) {
  const FindingKind& kind = KindNamed(kName);
  const Lateness::Cause cause = inquiry.Shared<Lateness>().cause;
  if ((cause != Lateness::Cause::kNone && cause != Lateness::Cause::kCollecting) ||
      inquiry.run.workers == 1)
    return MergeSymptoms(kind, inquiry);

  std::optional<StepRef> worst;
  std::set<const RunFile*> files;
  std::set<std::size_t> workers;
  Nanos of_worst_ranks = 0;
  Nanos of_mean_ranks = 0;
  for (const JobStep& job_step : inquiry.job_steps) {
    Nanos most = 0;
    for (const StepRef ref : job_step.steps) {
      const Nanos lost = job_step.is_slow ? 0 : LostTo(ref, kind);
      if (lost == 0 || !ref.file->IsChosen(inquiry.query)) continue;
      if (!worst || lost > LostTo(*worst, kind)) worst = ref;
      files.insert(ref.file);
      workers.insert(ref.file->worker);
      most = std::max(most, lost);
      of_mean_ranks += lost / std::ssize(job_step.steps);
    }
    of_worst_ranks += most;
  }
  if (!worst) return std::nullopt;
  Plan plan(inquiry.run);
  for (const RunFile& file : inquiry.run.files) {
    if (const Symptom* symptom = SymptomOf(file, kind))
      plan.files[inquiry.run.IndexOf(file)].weights = &symptom->cured;
  }
  const Nanos saving = inquiry.Saving(plan);
  if (saving < kLeastLoss || Share(saving, inquiry.mean_step) < kLeastShare) return std::nullopt;

  Finding finding{*worst, worst->step->span, workers.size(),
                  saving, inquiry.mean_step, SymptomOf(*worst->file, kind)->evidence};
  for (const RunFile* file : files) {
    if (file != worst->file) finding.evidence.Merge(SymptomOf(*file, kind)->evidence);
  }
  finding.evidence.Add(kInTurn, workers.size() > 1 && of_worst_ranks * 2 >= of_mean_ranks * 3 &&
                                    !worst->file->digest->collectives.all.empty());
  return finding;
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const bool in_turn = evidence.Integer(kInTurn) != 0;
  const std::string functions = NameSubjects(evidence, kStartedIn);
  const bool is_mostly_young =
      evidence.Has(kInFull) && evidence.Real(kInFull) * 2 < evidence.Real(kCollecting);
  return {
      fmt::format("Python's garbage collector stops {} for {}. It runs {}, for up to {}{}.{}",
                  in_turn ? "one rank after another, and the others wait" : "the job",
                  Cost(finding), Counted(evidence.Integer(kCount), "time"),
                  FormatDuration(evidence.Integer(kLongest)),
                  functions.empty() ? "" : ", in " + functions,
                  !evidence.Has(kInFull) ? ""
                  : is_mostly_young      ? " Most of the time is in the young generations."
                                         : " Most of the time is in full collections."),
      fmt::format(
          "{}Call gc.disable(), and gc.collect() every few hundred steps{}. {}",
          functions.empty() ? "" : "If that code calls gc.collect() itself, remove the call. ",
          finding.ranks > 1 ? ", in the same step on all ranks" : "",
          is_mostly_young
              ? "Or raise the first of gc.set_threshold(), or make fewer lists, dicts and objects."
              : "Or call gc.freeze() after set-up, so that what lives on is not scanned again.")};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = kName,
      .title = "The garbage collector stops the job",
      .saving = "Collections take no time, on any rank",
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .claims_slow_steps_from = 1,
      .judge = Judge,
      .word = Word,
  };
}

}  // namespace stepscope::findings::garbage_collection
