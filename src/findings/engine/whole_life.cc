#include "findings/engine/whole_life.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/units.h"
#include "findings/engine/phrases.h"
#include "run/step_logs.h"

namespace stepscope {
namespace {

constexpr Measure kFirstPace{"early_step_ns"};
constexpr Measure kLastPace{"late_step_ns"};
constexpr Measure kPartRise{"part_growth_ns"};  // Its subject is the part.
constexpr Measure kLeakPerStep{"growth_bytes", Unit::kBytes};
constexpr Measure kLeakPerHour{"growth_per_hour_bytes", Unit::kBytes};
constexpr Measure kLeakFrom{"first_bytes", Unit::kBytes};
constexpr Measure kLeakTo{"last_bytes", Unit::kBytes};
constexpr Measure kLastSlowStep{"last_slow_step", Unit::kId};  // Its subject is a trace with one.

constexpr std::array<std::string_view, kStepParts> kPartWords = {
    "data loading",  "the forward pass", "the backward pass",
    "the optimizer", "collectives",      "garbage collection"};

struct LifeOfRank {
  const StepLogs::OfProcess* process;
  Finding place;  // At its last judged step.
};

// None if the query chooses steps, which the history would overrule.
std::vector<LifeOfRank> LivesToJudge(const Inquiry& inquiry) {
  std::vector<LifeOfRank> lives;
  if (!inquiry.query.extent.is_all() || inquiry.job_steps.empty() ||
      (inquiry.job_steps[0].first().phase == Phase::kEval && inquiry.phases.size() > 1))
    return lives;
  std::vector<std::optional<StepRef>> last_of_file(inquiry.run.files.size());
  for (const JobStep& step : inquiry.job_steps) {
    for (const StepRef ref : step.steps) last_of_file[inquiry.run.IndexOf(*ref.file)] = ref;
  }
  for (const StepLogs::OfProcess& process : inquiry.Shared<StepLogs>().all) {
    std::optional<StepRef> last;
    for (const RunFile* file : process.files) {
      const std::optional<StepRef> own = last_of_file[inquiry.run.IndexOf(*file)];
      if (own && file->IsChosen(inquiry.query) && (!last || own->job_step() >= last->job_step()))
        last = own;
    }
    if (!last) continue;
    lives.push_back({&process, {*last, last->step->span, 1, {}, inquiry.mean_step}});
    lives.back().place.evidence.Add(kHistorySteps, process.log.steps());
  }
  return lives;
}

// Where the traces hold most of the job, they tell more and have had their say.
bool OutlastsTraces(const LifeOfRank& life, const Inquiry& inquiry) {
  return life.process->log.steps() * 2 >= std::ssize(inquiry.job_steps) * 3;
}

// They show it often enough, or another kind of finding has claimed those steps.
bool IsLeftToTraces(const Rhythm& rhythm, const Inquiry& inquiry) {
  std::size_t traced = 0;
  for (const JobStep& step : inquiry.job_steps) {
    if (rhythm.Has(step.first().number) && (!step.is_slow || ++traced == 3)) return true;
  }
  return false;
}

}  // namespace

std::optional<Finding> DriftInHistory(const Inquiry& inquiry) {
  std::optional<Finding> worst;
  Nanos worst_own_rise = 0;
  for (LifeOfRank& life : LivesToJudge(inquiry)) {
    const std::optional<Slowdown> slowdown =
        OutlastsTraces(life, inquiry) ? FindSlowdown(life.process->log) : std::nullopt;
    if (!slowdown) continue;
    const Nanos rise = slowdown->late - slowdown->early;
    // All ranks slow down with the one that causes it, and the others do so in collectives.
    const Nanos own_rise = rise + (slowdown->part == StepPart::kCollectives ? -slowdown->part_rise
                                                                            : slowdown->part_rise);
    if (worst && own_rise <= worst_own_rise) continue;
    worst_own_rise = own_rise;
    life.place.lost = rise;
    life.place.step_time = slowdown->late;
    life.place.evidence.Add(kFirstPace, slowdown->early);
    life.place.evidence.Add(kLastPace, slowdown->late);
    life.place.evidence.Add(kIsBeyondTraces, true);
    if (slowdown->part)
      life.place.evidence.Add(kPartRise, slowdown->part_rise,
                              kPartWords[static_cast<std::size_t>(*slowdown->part)]);
    worst = std::move(life.place);
  }
  return worst;
}

Wording WordDriftInHistory(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const std::string part =
      evidence.Has(kPartRise)
          ? fmt::format(" Of that, {} is in {}.", FormatDuration(evidence.Integer(kPartRise)),
                        evidence.Top(kPartRise).subject)
          : "";
  return {fmt::format("Steps have grown from {} to {} over the job's {}.{} At the early steps' "
                      "pace, the job would now save {}.",
                      FormatDuration(evidence.Integer(kFirstPace)),
                      FormatDuration(evidence.Integer(kLastPace)),
                      Counted(evidence.Integer(kHistorySteps), "step"), part, Cost(finding)),
          "Look for something that is kept and worked through again in every step, and bound it. "
          "The history table shows the course. If the recorder wrote a pace-step folder, "
          "`stepscope diff` of its before and after names what grew."};
}

std::optional<Finding> LeakInHistory(const Inquiry& inquiry) {
  constexpr Nanos kHour = 3600 * kSecond;
  std::optional<Finding> worst;
  std::int64_t worst_rise = 0;
  std::size_t ranks = 0;
  for (LifeOfRank& life : LivesToJudge(inquiry)) {
    const std::optional<Leak> leak = FindLeak(life.process->log);
    // A KV cache is meant to grow, for as long as one answer takes.
    if (!leak || (Generates(life.place.step.step->phase) && leak->time < kHour / 6)) continue;
    ++ranks;
    const std::int64_t rise = leak->last_bytes - leak->first_bytes;
    if (rise <= worst_rise) continue;
    worst_rise = rise;
    life.place.evidence.Add(kLeakPerStep, Share(rise, leak->steps), "cpu");
    life.place.evidence.Add(kLeakPerHour, Share(rise, leak->time) * static_cast<double>(kHour));
    life.place.evidence.Add(kLeakFrom, leak->first_bytes);
    life.place.evidence.Add(kLeakTo, leak->last_bytes);
    worst = std::move(life.place);
  }
  if (worst) worst->ranks = ranks;
  return worst;
}

Wording WordLeakInHistory(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  return {
      fmt::format("The process's memory grows by {} per step, or {} an hour. It rose steadily "
                  "from {} to {} in the job's {}.",
                  FormatBytes(evidence.Integer(kLeakPerStep)),
                  FormatBytes(evidence.Integer(kLeakPerHour)),
                  FormatBytes(evidence.Integer(kLeakFrom)), FormatBytes(evidence.Integer(kLeakTo)),
                  Counted(evidence.Integer(kHistorySteps), "step")),
      fmt::format("Look for what is kept across steps, such as {}, or a cache without a limit. "
                  "If it is tensors, `stepscope record --memory` and the memory_owners table "
                  "show who allocates them.",
                  finding.job.trains ? "a loss stored without detach()" : "a list of results")};
}

RhythmInHistory::RhythmInHistory(const Inquiry& inquiry) {
  for (LifeOfRank& life : LivesToJudge(inquiry)) {
    const StepLog& log = life.process->log;
    // Passes that the collector counted may not have the numbers that the traces' steps have, and
    // a server's pauses are its clients'.
    const std::optional<Rhythm> own = log.head.is_inferred ? std::nullopt : FindRhythm(log);
    if (!own || (rhythm && Share(own->extra, own->period) <= Share(rhythm->extra, rhythm->period)))
      continue;
    if (IsLeftToTraces(*own, inquiry)) continue;
    rhythm = own;
    place = std::move(life.place);
    const SavedTraces& saved = life.process->saved;
    std::string_view trace;
    for (const LoggedSteps& row : log.rows) {
      if (row.longest_step == 0 || !own->Has(row.longest_step)) continue;
      const std::string_view holding =
          saved.Holding({.first = row.longest_step, .start = row.start, .total = row.total});
      if (!holding.empty()) trace = holding;
    }
    place.evidence.Add(kLastSlowStep, own->last, trace);
  }
}

Finding RhythmInHistory::Priced(std::optional<Finding> example) const {
  const Rhythm known = rhythm.value_or(Rhythm{.period = 1});
  const bool is_in_traces = example.has_value();
  Finding finding = std::move(example).value_or(place);
  if (is_in_traces) finding.evidence.Add(kHistorySteps, place.evidence.Integer(kHistorySteps));
  finding.evidence.Add(kIsBeyondTraces, true);
  finding.lost = known.extra / known.period;
  finding.step_time = known.usual + known.extra / known.period;
  return finding;
}

std::string AdviseOnRhythm(const Evidence& evidence) {
  if (!evidence.Has(kLastSlowStep)) return "";
  const Evidence::Item last = evidence.Top(kLastSlowStep);
  return last.subject.empty()
             ? fmt::format(
                   "The last was step {}, which no trace holds. To see what it does, "
                   "record such a step with --skip-first and --active.",
                   evidence.Integer(kLastSlowStep))
             : fmt::format("To see what it does, read the summary of {}.", last.subject);
}

}  // namespace stepscope
