#include "findings/engine/inquiry.h"

#include "base/statistics.h"
#include "findings/engine/outliers.h"
#include "run/phases.h"
#include "symptoms/startup_time.h"

namespace stepscope {
namespace {

// Leaves out the steps that are long because the profiler stalled a rank or a rank was starting up,
// for which the others then wait too. If that is all of them, they stay.
void DropStalledSteps(std::vector<JobStep>& job_steps) {
  const auto stall = [](const JobStep& job_step) {
    Nanos longest = 0;
    for (const StepRef ref : job_step.steps) longest = std::max(longest, ref.step->profiler_stall);
    return longest + job_step.startup;
  };
  std::vector<Nanos> without_stalls;
  without_stalls.reserve(job_steps.size());
  for (const JobStep& job_step : job_steps)
    without_stalls.push_back(std::max<Nanos>(0, job_step.duration - stall(job_step)));
  const Nanos usual = Median(std::move(without_stalls));
  const auto is_stalled = [&](const JobStep& job_step) {
    const Nanos excess = job_step.duration - usual;
    return excess > usual / 20 && stall(job_step) * 2 >= excess;
  };
  if (!std::ranges::all_of(job_steps, is_stalled)) std::erase_if(job_steps, is_stalled);
}

}  // namespace

Nanos StartupIn(StepRef step) {
  return step.file->digest->Get<StartupTime>().by_step[step.index()];
}

StepsByPhase GatherSteadySteps(const Run& run, const Query& query) {
  std::vector<JobStep> job_steps(run.job_steps);
  std::vector<bool> is_warm_up(run.job_steps);
  for (const RunFile& file : run.files) {
    for (const StepRef ref : ChosenSteps(file, query)) {
      if (!ref.step->is_cut) job_steps[ref.job_step()].steps.push_back(ref);
      if (ref.step->is_warm_up) is_warm_up[ref.job_step()] = true;
    }
  }
  StepsByPhase phases;
  for (std::size_t index = 0; index < job_steps.size(); ++index) {
    JobStep& job_step = job_steps[index];
    if (is_warm_up[index] || job_step.steps.empty()) continue;
    std::vector<Nanos> durations;
    for (const StepRef ref : job_step.steps) {
      durations.push_back(ref.step->span.Length());
      job_step.startup = std::max(job_step.startup, StartupIn(ref));
    }
    job_step.duration = Median(std::move(durations));
    const Phase phase = LoopOf(job_step.first().phase);
    phases[phase].push_back(std::move(job_step));
  }
  for (auto& [phase, own] : phases) DropStalledSteps(own);
  return phases;
}

Inquiry::Inquiry(const Run& of, const Query& asked, const StepsByPhase& all, Phase judged,
                 const Memo& of_run)
    : run(of), query(asked), phases(all), of_run_(of_run) {
  if (!all.contains(judged)) return;
  job_steps = all.at(judged);
  Mean mean;
  for (const JobStep& job_step : job_steps) mean.Add(job_step.duration);
  mean_step = mean.Rounded();
  FlagSlowSteps(*this);
}

Nanos Inquiry::Saving(const Plan& plan, std::optional<std::size_t> worker) const {
  return Saving(Shared<JobGraph>().Replay(plan), worker);
}

Nanos Inquiry::Saving(const JobGraph::Delays& delays, std::optional<std::size_t> worker) const {
  const auto& job = Shared<JobGraph>();
  Mean saving;
  for (const JobStep& job_step : job_steps) {
    // What made it slow is another finding's. Beneath that, it saves what the others do.
    if (job_step.is_slow) continue;
    for (const StepRef ref : job_step.steps) {
      if (ref.file->worker == worker.value_or(ref.file->worker))
        saving.Add(-job.Growth(delays, ref));
    }
  }
  return saving.Rounded();
}

const Symptom* SymptomOf(const RunFile& file, const FindingKind& kind) {
  const auto& symptom = file.digest->Get<std::optional<Symptom>>(kind.name);
  return symptom ? &*symptom : nullptr;
}

Nanos LostTo(StepRef step, const FindingKind& kind) {
  const Symptom* symptom = SymptomOf(*step.file, kind);
  return symptom == nullptr || symptom->lost.empty() ? 0 : symptom->lost[step.index()];
}

}  // namespace stepscope
